#include "hooks/review/protocol.h"

#include "base/text.h"

#define ANSWER_TOKENS_MAX 4096

struct json *message_add(struct arena *arena, struct json *messages, const char *role,
			 const char *text)
{
	struct json *message = json_add_object(arena, messages, NULL);

	json_add_string(arena, message, "role", role);
	if (text)
		json_add_string(arena, message, "content", text);
	return message;
}

static int add_call(struct arena *arena, struct turn *turn, struct tool_call call)
{
	if (!call.id || !call.name)
		return fail(EBADMSG, "a tool call has no id or no name");
	list_push(arena, &turn->calls, call);
	return 0;
}

static void openai_begin(struct arena *arena, struct json *body, const char *orders)
{
	message_add(arena, json_get(body, "messages"), "system", orders);
}

static void openai_add_tool(struct arena *arena, struct json *tools, const struct tool *tool,
			    struct json *schema)
{
	struct json *entry = json_add_object(arena, tools, NULL);

	json_add_string(arena, entry, "type", "function");
	struct json *function = json_add_object(arena, entry, "function");
	json_add_string(arena, function, "name", tool->name);
	json_add_string(arena, function, "description", tool->description);
	json_attach(function, "parameters", schema);
}

static int openai_take_turn(struct arena *arena, struct json *reply, struct json *messages,
			    struct turn *turn)
{
	const struct json *choice = json_first(json_get(reply, "choices"));
	struct json *message = json_get(choice, "message");

	if (!message)
		return fail(EBADMSG, "the reply has no choices[0].message");
	if (text_is_among(json_get_string(choice, "finish_reason") ?: "", "length content_filter"))
		return fail(EBADMSG, "the answer was cut short");
	turn->text = json_get_string(message, "content");
	json_each(call, json_get(message, "tool_calls")) {
		const struct json *function = json_get(call, "function");
		const char *arguments = json_get_string(function, "arguments");
		struct json *input;

		if (!arguments || json_parse_text(arena, "arguments", arguments, &input) < 0)
			input = NULL;
		TRY(add_call(arena, turn,
			     (struct tool_call){ json_get_string(call, "id"),
						 json_get_string(function, "name"), input }));
	}
	json_detach(message);
	json_attach(messages, NULL, message);
	return 0;
}

static void openai_add_results(struct arena *arena, struct json *messages, const struct turn *turn)
{
	list_each(call, &turn->calls)
		json_add_string(arena, message_add(arena, messages, "tool", call->result),
				"tool_call_id", call->id);
}

static void anthropic_begin(struct arena *arena, struct json *body, const char *orders)
{
	json_add_string(arena, body, "system", orders);
	json_add_uint(arena, body, "max_tokens", ANSWER_TOKENS_MAX);
}

static void anthropic_add_tool(struct arena *arena, struct json *tools, const struct tool *tool,
			       struct json *schema)
{
	struct json *entry = json_add_object(arena, tools, NULL);

	json_add_string(arena, entry, "name", tool->name);
	json_add_string(arena, entry, "description", tool->description);
	json_attach(entry, "input_schema", schema);
}

static int anthropic_take_turn(struct arena *arena, struct json *reply, struct json *messages,
			       struct turn *turn)
{
	struct json *content = json_get(reply, "content");

	if (!content || content->kind != JSON_ARRAY)
		return fail(EBADMSG, "the reply has no content");
	if (text_is_among(json_get_string(reply, "stop_reason") ?: "", "max_tokens refusal"))
		return fail(EBADMSG, "the answer was cut short");
	json_each(block, content) {
		const char *type = json_get_string(block, "type") ?: "";

		if (text_equal(type, "text"))
			turn->text = json_get_string(block, "text");
		else if (text_equal(type, "tool_use"))
			TRY(add_call(arena, turn,
				     (struct tool_call){ json_get_string(block, "id"),
							 json_get_string(block, "name"),
							 json_get(block, "input") }));
	}
	/* All of it goes back: the API checks its own blocks of thinking. */
	json_detach(content);
	json_attach(message_add(arena, messages, "assistant", NULL), "content", content);
	return 0;
}

static void anthropic_add_results(struct arena *arena, struct json *messages,
				  const struct turn *turn)
{
	struct json *content =
		json_add_array(arena, message_add(arena, messages, "user", NULL), "content");

	list_each(call, &turn->calls) {
		struct json *block = json_add_object(arena, content, NULL);

		json_add_string(arena, block, "type", "tool_result");
		json_add_string(arena, block, "tool_use_id", call->id);
		json_add_string(arena, block, "content", call->result);
	}
}

const struct protocol *protocol_of(enum model_protocol name)
{
	static const struct protocol protocols[] = {
		[MODEL_OPENAI] = { "/chat/completions", "Authorization: Bearer ", NULL,
				   openai_begin, openai_add_tool, openai_take_turn,
				   openai_add_results },
		[MODEL_ANTHROPIC] = { "/messages", "x-api-key: ", "anthropic-version: 2023-06-01",
				      anthropic_begin, anthropic_add_tool, anthropic_take_turn,
				      anthropic_add_results },
	};

	return &protocols[name];
}
