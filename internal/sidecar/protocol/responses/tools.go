package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/llm-resilience/operator/internal/sidecar/ir"
	"github.com/llm-resilience/operator/internal/sidecar/protocol/openai"
	"github.com/llm-resilience/operator/internal/sidecar/rawjson"
)

// builtinTool is a tool that OpenAI defines and the client runs. Other vendors' models get it as a function.
type builtinTool struct {
	kind ir.ToolKind
	// name is its type, and begins the types of its items. member holds a call's arguments.
	name, member string
	idPrefix     rawjson.Text
	description  rawjson.Value
	schema       rawjson.Value
}

var builtinTools = []builtinTool{
	{
		ir.ApplyPatch, "apply_patch", "operation", "apc",
		`"Create, update or delete one file. For create_file, diff is the content with + before every line. For update_file, ` +
			`diff is hunks that each begin with a line @@, followed by context lines (prefix: one space), removed lines (-) and added lines (+)."`,
		`{"type":"object","properties":{"type":{"type":"string","enum":["create_file","update_file","delete_file"]},` +
			`"path":{"type":"string"},"diff":{"type":"string"}},"required":["type","path"]}`,
	},
	{
		ir.Shell, "shell", "action", "sh",
		`"Run shell commands, in order, and return the output and exit code of each."`,
		`{"type":"object","properties":{"commands":{"type":"array","items":{"type":"string"}},` +
			`"timeout_ms":{"type":"integer"},"max_output_length":{"type":"integer"}},"required":["commands"]}`,
	},
	{
		ir.LocalShell, "local_shell", "action", "lsh",
		`"Run a program and return its output. command is the program followed by its arguments."`,
		`{"type":"object","properties":{"command":{"type":"array","items":{"type":"string"}},` +
			`"working_directory":{"type":"string"},"timeout_ms":{"type":"integer"}},"required":["command"]}`,
	},
	{
		ir.ToolSearch, "tool_search", "arguments", "tsc",
		`"Search for more tools."`, `{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`,
	},
}

func findBuiltinTool(matches func(builtinTool) bool) *builtinTool {
	if index := slices.IndexFunc(builtinTools, matches); index >= 0 {
		return &builtinTools[index]
	}
	return nil
}

// findClientTool returns the builtinTool that a definition declares, unless OpenAI is to run it.
func findClientTool(tool rawjson.Object) *builtinTool {
	kind, environment := tool.Get("type").Unescape(), tool.Get("environment").Get("type")
	if kind == "tool_search" && tool.Get("execution") != `"client"` || environment != "" && environment != `"local"` {
		return nil
	}
	return findBuiltinTool(func(b builtinTool) bool { return b.name == kind })
}

// isHostedItem reports whether an item is a call, or the output, of a tool that is not the client's.
func isHostedItem(item rawjson.Object) bool {
	switch kind := getItemType(item); kind {
	case "function_call", "function_call_output", "custom_tool_call", "custom_tool_call_output", "shell_call_output",
		"apply_patch_call", "apply_patch_call_output", "local_shell_call", "local_shell_call_output":
		return false
	case "shell_call":
		return item.Get("environment").Get("type") == `"container_reference"`
	case "tool_search_call", "tool_search_output":
		return item.Get("execution") != `"client"`
	default:
		return strings.Contains(kind, "_call") || strings.HasPrefix(kind, "mcp_") || strings.HasPrefix(kind, "program")
	}
}

// unwrapDefinition returns the tool in an entry of a configuration update.
func unwrapDefinition(entry rawjson.Value) rawjson.Value {
	return cmp.Or(entry.Get("definition"), entry)
}

func readTools(r *ir.Request, tools rawjson.Value, field string) {
	for value := range tools.OneOrMany() {
		tool := r.ReadObject(value)
		if tool.Get("type") != `"namespace"` {
			readTool(r, tool, "", "", field)
			continue
		}
		for member := range r.ReadArray(tool.Get("tools")) {
			readTool(r, r.ReadObject(member), r.ReadText(tool.Get("name")), r.ReadText(tool.Get("description")), field)
		}
	}
}

// readTool reads one tool. context is the description of its namespace.
func readTool(r *ir.Request, tool rawjson.Object, namespace, context rawjson.Text, field string) {
	switch kind, builtin := tool.Get("type").Unescape(), findClientTool(tool); {
	case kind == "function":
		openai.ReadFunction(r, ir.ToolForm{Namespace: namespace}, tool, context)
	case kind == "custom":
		openai.ReadCustomTool(r, namespace, tool, context)
	case builtin != nil:
		description := cmp.Or(tool.Get("description"), builtin.description)
		if skills := tool.Get("environment").Get("skills"); skills.IsNonEmpty() {
			description = (description.Text() + ` Local skills: ` + rawjson.Quote(string(skills.Compact()))).Value()
		}
		r.AddTool(ir.ToolForm{Kind: builtin.kind, Name: rawjson.Text(builtin.name)}, description, cmp.Or(tool.Get("parameters"), builtin.schema), false)
	default:
		r.DropHostedTool(kind, field)
	}
}

func applyToolReference(r *ir.Request, reference rawjson.Value, isRemoved bool) {
	name := cmp.Or(reference.Get("name"), reference.Get("type")).Text()
	if reference.Get("type") == `"namespace"` {
		r.SetToolsRemoved(name, isRemoved)
	} else {
		r.SetToolRemoved(ir.FormatFlatName(reference.Get("namespace").Text(), name), isRemoved)
	}
}

// readToolItem reads a call of a client-side tool, or its output.
func readToolItem(r *ir.Request, kind string, item rawjson.Object) {
	id, name := r.ReadText(item.Get("call_id")), ir.FormatFlatName(r.ReadText(item.Get("namespace")), r.ReadText(item.Get("name")))
	builtin := findBuiltinTool(func(b builtinTool) bool { return kind == b.name+"_call" })
	switch {
	case kind == "function_call":
		r.AddToolCall(id, name, ir.NewArguments(item.Get("arguments")))
	case kind == "custom_tool_call":
		r.AddToolCall(id, name, openai.ReadCustomInput(r, item.Get("input")))
	case builtin != nil:
		r.AddToolCall(id, rawjson.Text(builtin.name), ir.NewArguments(item.Get(builtin.member)))
	case strings.HasSuffix(kind, "_output"):
		r.Require(item.Get("status") != `"in_progress"`, ir.RunningTool)
		// The output of local_shell has its call's id as its own.
		r.AddToolResult(cmp.Or(id, item.Get("id").Text()), "", ir.ToolResult{Parts: readOutputParts(r, kind, item), Failed: item.Get("status") == `"failed"`})
	default:
		r.RejectField(ir.UnknownContent, "input[].type")
	}
	r.CheckKnownFields(item, "input[].", ir.UnknownContent, "type", "id", "status", "call_id", "name", "namespace", "caller", "created_by", "async",
		"arguments", "parsed_arguments", "input", "operation", "action", "environment", "execution", "output", "max_output_length", "tools", codexMetadata)
}

func readOutputParts(r *ir.Request, kind string, item rawjson.Object) []ir.Part {
	switch output := item.Get("output"); {
	case kind == "tool_search_output":
		found := rawjson.Text("These tools are now available:")
		for tool := range item.Get("tools").Elements() {
			namespace := rawjson.Text("")
			if tool.Get("type") == `"namespace"` {
				namespace, tool = tool.Get("name").Text(), tool.Get("tools")
			}
			for member := range tool.OneOrMany() {
				found += " " + ir.FormatFlatName(namespace, cmp.Or(member.Get("name"), member.Get("type")).Text())
			}
		}
		readTools(r, item.Get("tools"), "input[].tools[].type")
		return []ir.Part{ir.TextPart(found)}
	case kind == "shell_call_output":
		return []ir.Part{ir.TextPart(ir.Arguments{Object: output}.AsText())}
	case kind == "apply_patch_call_output" && output == "":
		return []ir.Part{ir.TextPart(item.Get("status").Text())}
	default:
		return readContent(r, output)
	}
}

// writeBufferedCall writes the members of a call that is not a function's. arguments is from ParseArguments.
func writeBufferedCall(w *ir.Writer, block *ir.Block, arguments rawjson.Value) {
	builtin := findBuiltinTool(func(b builtinTool) bool { return b.kind == block.Kind })
	if builtin == nil {
		w.Write(`"type":"custom_tool_call","call_id":"$","name":"$","input":$`, block.ID, block.Name, arguments)
		return
	}
	// Clients require these members, though the model may omit them.
	members := arguments.Object()
	setDefault := func(name string, value rawjson.Value) { members = members.With(name, cmp.Or(members.Get(name), value)) }
	w.Write(`"type":"$_call","call_id":"$"`, rawjson.Text(builtin.name), block.ID)
	switch block.Kind {
	case ir.Shell:
		setDefault("timeout_ms", "null")
		setDefault("max_output_length", "null")
		w.WriteItem(`"environment":{"type":"local"}`)
	case ir.LocalShell:
		setDefault("type", `"exec"`)
		setDefault("env", "{}")
	case ir.ToolSearch:
		w.WriteItem(`"execution":"client"`)
	}
	w.WriteMember(rawjson.Text(builtin.member), members.Value())
}
