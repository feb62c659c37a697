/* What one part of a command does, as far as its words tell. */
#pragma once

#include "base/shell.h"

#define TEST_WORDS "test tests spec pytest rspec vitest jest phpunit tox nextest"

/* Bits, so that a grant can say which of them it is fit for. */
enum action {
	ACTION_FILTER = 1 << 0,	  /* reads no file and no variable: `| tail -5` */
	ACTION_FILES = 1 << 1,	  /* works on files, and never on the network */
	ACTION_INSTALL = 1 << 2,  /* a package manager fetches */
	ACTION_BUILD = 1 << 3,	  /* a build or test tool runs the workspace's code */
	ACTION_DOWNLOAD = 1 << 4, /* curl or wget gets a URL that is spelled out */
	ACTION_GIT = 1 << 5,	  /* git or gh, changing nothing on the server */
	ACTION_SHARE = 1 << 6,	  /* a plain push, or a pull request, that the user asked for */
	ACTION_PROGRAM = 1 << 7,  /* a program of no other kind, or a script in a file */
	ACTION_OPAQUE = 1 << 8,	  /* inline code, a changed loader, or unknown syntax */
	ACTION_RELEASE = 1 << 9,  /* publishes, deploys, or rewrites what is on a server */
	ACTION_MOVE = 1 << 10,	/* cd, after which git may find a repository that a command made */
	ACTION_SEND = 1 << 11,	/* a network tool that may send data, or act on a server */
	ACTION_QUERY = 1 << 12, /* a database's client reads, or creates something empty */
	ACTION_GIT_FILES = 1 << 13, /* git or gh may read any file, but runs no other program */
	ACTION_POST = 1 << 14,	    /* an issue, a comment or the like that the user asked for */
	ACTION_RETARGET = 1 << 15,  /* git changes what a later push would update, or where */
};

/* The actions of a part, ORed. `request` is the user's, and may be NULL. */
unsigned action_of(const struct part *part, const char *request);

/* Those of setting NAME=VALUE. */
unsigned action_of_variable(const char *assignment);
