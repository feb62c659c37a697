/* ~/.npmrc holds tokens beside the settings that choose a registry, which npm must not lose. */
#pragma once

#include "spec/config.h"

/* Lifts the default from a file that holds only settings; otherwise supplies those to npm. */
void npmrc_keep_settings(struct arena *arena, const char *home, struct config *config);
