/* paddock-review: one request on stdin, one verdict on stdout. */
#include <unistd.h>

#include "cli/program.h"
#include "hooks/review/review.h"

#define REQUEST_SIZE_MAX ((size_t)4 << 20)
#define STATUS_FAILED 2

/* clang-format off */
#define AT(member) offsetof(struct review_request, member)
static const struct json_field request_fields[] = {
	{ "command",     &json_string,  AT(command), JSON_REQUIRED },
	{ "cwd",         &json_setting, AT(cwd) },
	{ "workspace",   &json_setting, AT(workspace) },
	{ "userRequest", &json_string,  AT(user_request) },
	{ "grants",      &grants_json,  AT(grants) },
	{ "insist",      &json_bool,    AT(insists) },
	{ 0 },
};
#undef AT

#define AT(member) offsetof(struct review, member)
static const struct json_field review_fields[] = {
	{ "verdict",   &verdict_json, AT(verdict), JSON_REQUIRED },
	{ "reason",    &json_string,  AT(reason) },
	{ "grants",    &grants_json,  AT(grants),  JSON_REQUIRED },
	{ "decidedBy", &json_string,  AT(decider) },
	{ "canInsist", &json_bool,    AT(can_insist) },
	{ 0 },
};
#undef AT
/* clang-format on */

static const struct json_type request_json = JSON_STRUCT(struct review_request, request_fields);
static const struct json_type review_json = JSON_STRUCT(struct review, review_fields);

static int review_input(struct arena *arena, struct review *review)
{
	const struct json_reader reader = { arena, JSON_STRICT, JSON_UNKNOWN_REFUSED };
	struct review_request request = { 0 };
	struct bytes text;

	TRY(file_read_fd(arena, STDIN_FILENO, "the request", REQUEST_SIZE_MAX, &text));
	TRY(json_decode(&reader, "request", text, &request_json, &request));
	return review_decide(arena, &request, review);
}

static int run_review(const struct invocation *call)
{
	struct review review;
	int r = review_input(call->arena, &review);

	if (r < 0)
		review = (struct review){ VERDICT_BLOCK, error_message() };
	json_print(json_write(call->arena, &review_json, &review), JSON_ONE_LINE);
	return r < 0 ? r : 0;
}

static const struct program program = {
	.main = {
		.name = "paddock-review",
		.usage = "<REQUEST",
		.summary = "decide whether a command may run with the grants that it asks for",
		.details = "Reads one JSON object, and writes one whose verdict is allow, ask or block.\n"
			   "On a fault in the request or in the rules, it writes a block and exits with 2.",
		.example = "echo '{\"command\": \"npm ci\", \"grants\": {\"allowHost\": [\"@npm\"]}}' | "
			   "paddock-review",
		.failure_status = STATUS_FAILED,
		.run = run_review,
	},
};

int main(int count, char **words)
{
	return program_run(&program, words + (count > 0));
}
