/* The one line that tells of the placeholders which a command has used. */
#pragma once

#include "sandbox/host/host.h"
#include "spec/denial.h"

struct placeholder_use {
	string_list files; /* each as "A, B in .env" */
	string_list variables;
	string_list stripped; /* files that were shown without their secrets */
	bool has_settings;    /* one of the files is a tool's */
};

/* Takes a report of DENIAL_PLACEHOLDERS. */
void placeholders_hear(struct arena *arena, struct placeholder_use *use,
		       const struct denial *denial);

/*
 * Nothing tells which variables a program reads, and most commands read none of the secret ones. So
 * one counts as used if `text`, which is of the command's words or errors, has its name or value.
 */
void placeholders_find(struct arena *arena, struct placeholder_use *use,
		       const struct sandbox *sandbox, struct bytes text, bool has_failed);

/* NULL if there is nothing to tell. */
const char *placeholders_sentence(struct arena *arena, const struct placeholder_use *use);
