/* A tool's settings without their secrets, in a form that the tool can still read. */
#pragma once

#include "base/file.h"

enum settings_format {
	SETTINGS_NPM,
	SETTINGS_BUNDLER,
	SETTINGS_FLAT,	 /* Java's properties and .yarnrc: a value is the rest of its line */
	SETTINGS_NESTED, /* YAML, TOML, HCL and INI */
	SETTINGS_XML,
	SETTINGS_FORMATS,
};

enum redaction {
	REDACTION_NEEDLESS,
	REDACTION_DONE,
	REDACTION_IMPOSSIBLE, /* there is no telling where a secret ends */
};

/* Sets `copy` for REDACTION_DONE. It has no comments either, since one may be an old token. */
enum redaction redact(struct arena *arena, enum settings_format format, struct bytes text,
		      struct bytes *copy);
