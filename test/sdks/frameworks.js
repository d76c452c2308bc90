import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { Agent, tool as agentTool, run, setTracingDisabled } from "@openai/agents";
import { generateText, isStepCount, streamText, tool } from "ai";
import { z } from "zod";

// Traces would go to OpenAI itself, whatever the base URL.
setTracingDisabled(true);

const instructions = "Answer briefly.";
const description = "Look up the weather";
const citySchema = z.object({ city: z.string() });
const execute = ({ city }) => `Sunny in ${city}`;

export async function agents({ model, stream }, question) {
  const tools = [agentTool({ name: "weather", description, parameters: citySchema, execute })];
  const result = await run(new Agent({ name: "forecaster", model, instructions, tools }), question, { stream });
  await result.completed;
  return result.finalOutput;
}

async function callVercel(provider, { model, stream }, prompt, providerOptions) {
  const tools = { weather: tool({ description, inputSchema: citySchema, execute }) };
  const options = { model: provider(model), instructions, prompt, tools, providerOptions, stopWhen: isStepCount(5) };
  return stream ? streamText(options).text : (await generateText(options)).text;
}

export const vercelOpenAI = (request, question) => callVercel(openai, request, question);

// By default, text and reasoning go back as references to what OpenAI has stored, which no other vendor can read.
export const vercelOpenAIUnstored = (request, question) =>
  callVercel(openai, request, question, { openai: { store: false } });

export const vercelAnthropic = (request, question) => callVercel(anthropic, request, question);
