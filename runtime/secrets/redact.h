/* A tool's settings without their secrets, in a form that the tool can still read. */
#pragma once

#include "spec/agent.h"

enum settings_format {
	SETTINGS_NPM,
	SETTINGS_BUNDLER,
	SETTINGS_FLAT,	 /* .yarnrc: a value is the rest of its line */
	SETTINGS_GRADLE, /* the same, with names of the user's choosing */
	SETTINGS_NESTED, /* YAML, TOML, HCL and INI */
	SETTINGS_XML,
	SETTINGS_GIT,
	SETTINGS_FORMATS,
};

enum redaction_reach {
	/* What a name, a place in an address or a well-known prefix gives away. All else stays. */
	REDACT_EVIDENT,
	/* Also comments, and each value that is not plain and has no known setting. */
	REDACT_DOUBTFUL,
};

enum redaction {
	REDACTION_NEEDLESS,
	REDACTION_DONE,
	REDACTION_IMPOSSIBLE, /* there is no telling where a secret ends */
};

struct redaction_terms {
	enum settings_format format;
	enum redaction_reach reach;
	/*
	 * Whose placeholders stand for the secrets. If it is NULL they are left out, as they must
	 * be from a file that a command can commit or change.
	 */
	const char *workspace;
	bound_secret_list bound;
};

struct redacted_settings {
	struct bytes content;
	string_list names; /* of the settings that have placeholders */
	bool lacks_login;
};

/* Sets `copy`, unless that is impossible. */
enum redaction redact(struct arena *arena, const struct redaction_terms *terms, struct bytes text,
		      struct redacted_settings *copy);

/* Text of no format, without the logins of its addresses and the words that look like tokens. */
const char *redact_words(struct arena *arena, enum redaction_reach reach, const char *text);

struct hider;

/* The part of redact() for SETTINGS_GIT. */
const char *redact_git(struct hider *hider, const char *text);
