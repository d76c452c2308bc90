import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI, { AzureOpenAI } from "openai";

const toUserMessages = (content) => [{ role: "user", content }];

async function joinText(events, getText) {
  let text = "";
  for await (const event of events) {
    text += getText(event) ?? "";
  }
  return text;
}

async function callChat(client, { model, stream, headers }, question) {
  const response = await client.chat.completions.create(
    { model, stream, messages: toUserMessages(question) },
    { headers },
  );
  return stream ? joinText(response, (chunk) => chunk.choices[0]?.delta.content) : response.choices[0].message.content;
}

export const chat = (request, question) => callChat(new OpenAI(), request, question);

export const azure = (request, question) => callChat(new AzureOpenAI(), request, question);

export const chatHelper = ({ model, headers }, question) =>
  new OpenAI().chat.completions.stream({ model, messages: toUserMessages(question) }, { headers }).finalContent();

export async function responses({ model, stream, headers }, input) {
  const response = await new OpenAI().responses.create({ model, stream, input }, { headers });
  return stream ? joinText(response, (event) => event.delta) : response.output_text;
}

export async function responsesHelper({ model, headers }, input) {
  const response = await new OpenAI().responses.stream({ model, input }, { headers }).finalResponse();
  return response.output[0].content[0].text;
}

export async function messages({ model, stream, headers }, question) {
  const body = { model, stream, max_tokens: 1024, messages: toUserMessages(question) };
  const response = await new Anthropic().messages.create(body, { headers });
  return stream ? joinText(response, (event) => event.delta?.text) : response.content[0].text;
}

export const messagesHelper = ({ model, headers }, question) =>
  new Anthropic().messages
    .stream({ model, max_tokens: 1024, messages: toUserMessages(question) }, { headers })
    .finalText();

export async function gemini({ model, stream, headers }, contents) {
  const { models } = new GoogleGenAI({});
  const request = { model, contents, config: { httpOptions: { headers } } };
  if (stream) {
    return joinText(await models.generateContentStream(request), (chunk) => chunk.text);
  }
  return (await models.generateContent(request)).text;
}
