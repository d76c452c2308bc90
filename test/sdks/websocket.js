// The app of app.js, with the Agents SDK on its WebSocket transport.
import { setOpenAIResponsesTransport } from "@openai/agents";

setOpenAIResponsesTransport("websocket");
// Without fetch, a call that succeeds has used the socket.
globalThis.fetch = () => Promise.reject(new Error("the SDK made an HTTP call"));

await import("./app.js");
// The SDK keeps its sockets open.
process.exit();
