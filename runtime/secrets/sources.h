/* Finds the values of the secrets that a policy binds to hosts, and gives each its placeholder. */
#pragma once

#include "spec/policy.h"

/* A shorter one would be found by chance, in requests and in downloads. */
#define SECRET_BYTES_MIN 8
#define SECRET_BYTES_MAX ((size_t)16 << 10)

struct source_places {
	const char *workspace;	/* whose placeholders these are */
	const string_list *env; /* the variables to look in */
	const char *dotenv;	/* the file to look in next, or NULL */
	const char *home;	/* where a preset may find a saved login, or NULL */
	/* The PATH for commands. If it is NULL, the policy may name no command and no file. */
	const char *command_path;
};

/* A rule's file is an absolute path by now. No command is run, and nothing is changed. */
int sources_bind(struct arena *arena, const secret_rule_list *rules,
		 const struct source_places *places, bound_secret_list *secrets);

/* Sets each secret's variable to its placeholder, and has git, gh and npm log in with that. */
void sources_set_environment(struct arena *arena, const bound_secret_list *secrets,
			     string_list *env);

/* The secret in a file's content or a command's output, which this trims in place. */
int source_take_line(struct bytes text, const char **value);
