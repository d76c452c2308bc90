import { Agent, run, setDefaultOpenAIClient, setOpenAIResponsesTransport, tool } from "@openai/agents";
import OpenAI from "openai";
import { description, execute, name, schema, task, variant } from "./shell.js";

if (variant === "websocket") {
  setOpenAIResponsesTransport("websocket");
} else if (variant === "dataResidency") {
  setDefaultOpenAIClient(new OpenAI({ dataResidency: "eu" }));
}
const tools = [tool({ name, description, parameters: schema, execute })];
const result = await run(new Agent({ name: "worker", tools }), task);
console.log(result.finalOutput);
process.exit(); // An open WebSocket would keep the process running.
