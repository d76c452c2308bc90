"""An app on the vendors' Python SDKs, configured by its environment alone.

It reads one JSON request a line, makes that call, and prints the SDK's result.
"""

import json
import sys

import anthropic
import openai

WEATHER = {
    "name": "weather",
    "description": "Look up the weather",
    "input_schema": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}


def call_chat(client, messages, stream, **options):
    if not stream:
        return client.chat.completions.create(messages=messages, **options).choices[0].message.content
    chunks = client.chat.completions.create(messages=messages, stream=True, **options)
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def call_chat_helper(client, messages, _stream, **options):
    with client.chat.completions.stream(messages=messages, **options) as events:
        return events.get_final_completion().choices[0].message.content


def call_responses(client, messages, stream, **options):
    if not stream:
        return client.responses.create(input=messages, **options).output_text
    events = client.responses.create(input=messages, stream=True, **options)
    return "".join(event.delta for event in events if event.type == "response.output_text.delta")


def call_responses_helper(client, messages, _stream, **options):
    with client.responses.stream(input=messages, **options) as events:
        return events.get_final_response().output_text


def call_messages(client, messages, stream, **options):
    if not stream:
        return client.messages.create(messages=messages, max_tokens=1024, **options).content[0].text
    events = client.messages.create(messages=messages, max_tokens=1024, stream=True, **options)
    return "".join(event.delta.text for event in events if event.type == "content_block_delta")


def call_messages_helper(client, messages, _stream, **options):
    with client.messages.stream(messages=messages, max_tokens=1024, **options) as events:
        return events.get_final_text()


def run_tool_loop(client, messages, _stream, **options):
    """Runs an agent's loop, which ends at the first response with no tool call."""
    history = list(messages)
    while True:
        with client.messages.stream(messages=history, max_tokens=1024, tools=[WEATHER], **options) as events:
            message = events.get_final_message()
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": f"Sunny in {block.input['city']}"}
            for block in message.content
            if block.type == "tool_use"
        ]
        if not results:
            return message.content[-1].text
        history += [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]


CALLERS = {
    "chat": (openai.OpenAI(), call_chat),
    "chatHelper": (openai.OpenAI(), call_chat_helper),
    "azure": (openai.AzureOpenAI(), call_chat),
    "responses": (openai.OpenAI(), call_responses),
    "responsesHelper": (openai.OpenAI(), call_responses_helper),
    "messages": (anthropic.Anthropic(), call_messages),
    "messagesHelper": (anthropic.Anthropic(), call_messages_helper),
    "messagesToolLoop": (anthropic.Anthropic(), run_tool_loop),
}

for line in sys.stdin:
    request = json.loads(line)
    client, call = CALLERS[request["caller"]]
    options = {"model": request["model"], "extra_headers": request.get("headers")}
    messages = [{"role": "user", "content": request["question"]}]
    try:
        result = {"text": call(client, messages, request["stream"], **options)}
    except (openai.APIError, anthropic.APIError) as error:
        result = {"error": repr(error), "status": getattr(error, "status_code", 0)}
    print(json.dumps(result), flush=True)
