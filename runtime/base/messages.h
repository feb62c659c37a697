/*
 * Every message between paddock's processes, by channel and then in the order of its phases.
 *
 * A channel is a socket pair (base/channel.h). Its receiver knows which messages are legal next,
 * and fails on any other. A message carries nothing unless its comment says so. A payload's struct
 * is defined beside the code that fills it in.
 *
 * "The runtime" is the command that the user ran. "The child" is a process that it starts in a
 * container: the first process, or one from `exec`. In a sandbox the child stays, as the command's
 * parent, and is then called the init.
 *
 * A created container and a named sandbox can outlive an upgrade, so a number never changes its
 * meaning.
 */
#pragma once

enum message_type {
	/* ---- On several channels ---- */

	/* Any process may send its errno and error text in place of its next message. */
	MESSAGE_FAILURE = 0,
	/* A new child or broker has set itself up, and tells the process that started it. */
	MESSAGE_READY = 9,
	/* The receiver is waiting for the sender, and may now go on. Each use is given below. */
	MESSAGE_PROCEED = 10,
	/*
	 * The sender has finished the job that the channel was opened for, and sends nothing more.
	 * The process that moves a network device into a container sends only this.
	 */
	MESSAGE_DONE = 2,

	/* ---- To the runtime from a short-lived process, which sends one message and ends ---- */

	/* The intermediate process has started the child, and sends its pid and a pidfd. */
	MESSAGE_SPAWNED = 1,

	/*
	 * ---- Between the runtime and the child ----
	 *
	 * Phase 1: mounting, for a first process only. Once the child has its id maps and cgroups,
	 * the runtime begins with PROCEED, which carries the descriptors for joining the cgroups.
	 * The runtime answers each of the child's three requests with PROCEED.
	 */

	/* The child cannot open a mount's source, and sends its index. The answer carries it. */
	MESSAGE_OPEN_SOURCE = 3,
	/* The child sends a mount's index and its detached tree, to have its ids mapped. */
	MESSAGE_MAP_IDS = 4,
	/* The child has made its mounts, so the runtime's hooks are due. No request may follow. */
	MESSAGE_MOUNTED = 5,

	/*
	 * Phase 2: confinement. The child sends each of these at most once, and then READY. If the
	 * runtime has something to record or publish first, the child waits for its PROCEED.
	 */

	/* The child has made a pty, and sends the master. */
	MESSAGE_TERMINAL = 6,
	/* The child sends the broker's channel, just before a listener that the two will share. */
	MESSAGE_BROKER = 22,
	/*
	 * The child sends a seccomp listener to whoever is to answer it: the runtime or a broker.
	 */
	MESSAGE_LISTENER = 7,
	/* The child cannot run the program, and sends 126 or 127 as an int. FAILURE follows. */
	MESSAGE_BAD_PROGRAM = 8,

	/* Phase 3: running, with an init. Without one, the exec closes the channel instead. */

	/* The init has started the command, or in a named sandbox has begun to accept clients. */
	MESSAGE_STARTED = 11,
	/* The runtime sends a signal's number as an int, for the init to pass to the command. */
	MESSAGE_SIGNAL = 12,
	/* The init says that the command has stopped, and sends the signal's number as an int. */
	MESSAGE_STOPPED = 13,
	/* After STOPPED for the terminal's sake, the runtime lets the command have the terminal. */
	MESSAGE_TAKE_TERMINAL = 14,
	/* The init says that the command has ended, and sends a struct outcome. */
	MESSAGE_EXITED = 15,

	/*
	 * ---- Between a command of a named sandbox, its client, and the newest tree's server ----
	 *
	 * lifecycle/helper/session.h explains these processes.
	 */

	/* The client sends a descriptor of its pid namespace, to prove that it is in no sandbox. */
	MESSAGE_JOIN = 17,
	/*
	 * The server answers with a struct welcome, the helper's channel and the plan's inputs. The
	 * client that has made the tree gets this unasked. One that finds the plan stale hangs up.
	 */
	MESSAGE_WELCOME = 18,
	/*
	 * The client sends a struct named_command, its three streams and a file of strings. An init
	 * of the command's own then sends TERMINAL and BAD_PROGRAM if they apply, and phase 3 runs.
	 */
	MESSAGE_COMMAND = 19,
	/* Before that, the client may ask who its init is. The answer has a struct init_identity.
	 */
	MESSAGE_IDENTIFY = 25,
	/* After EXITED, the client sends the outputs that background jobs may go on writing to. */
	MESSAGE_DRAIN = 16,
	/*
	 * In place of COMMAND, the client may send a path. The init answers SEEN, with the errors
	 * of reading and writing it, and the open file if it has one. See named/look.h.
	 */
	MESSAGE_LOOK = 80,
	MESSAGE_SEEN = 81,

	/* ---- To a tree's server, on its control channel, where it sends nothing itself ---- */

	/*
	 * The runtime sends a struct server_terms, and the descriptors that named/server.h lists,
	 * to a new tree's first process after phase 2. That passes them to an older server, if the
	 * tree can share its Landlock domain. Whichever starts the new server, the answer is
	 * STARTED.
	 */
	MESSAGE_SERVE = 23,
	/*
	 * A newer tree's helper sends a channel, and the server takes no more clients. If nothing
	 * runs it ends at once, and otherwise it answers PROCEED and ends with its last job.
	 */
	MESSAGE_RETIRE = 20,
	/* Its own helper says that no older tree is left, so the sandbox may end by being idle. */
	MESSAGE_ALONE = 24,

	/*
	 * ---- Between the first process and the helper ----
	 *
	 * The channel closes before the container's program runs, which so never speaks on it.
	 *
	 * Phase 1: denies. The helper sends PROCEED once the empty directories that stand for
	 * absent paths exist. The FUSE pair comes once for each file system that the helper serves.
	 */

	/* The first process sends the descriptors that deny/apply.h lists, before any other. */
	MESSAGE_TREE = 30,
	/* The helper lends an open /dev/fuse, to which the container's root may have no right. */
	MESSAGE_FUSE_DEVICE = 31,
	/*
	 * The first process answers with a struct handover, the mount that it made of that, and
	 * for the masks its /proc.
	 */
	MESSAGE_FUSE_MOUNT = 32,
	/*
	 * The first process sends the views' real directories in the plan's order, as many as fit.
	 */
	MESSAGE_VIEW_DIRECTORIES = 33,
	/*
	 * The first process has put every deny mount in place. If this never comes, the command
	 * never ran, so the helper must move no file aside.
	 */
	MESSAGE_APPLIED = 34,
	/*
	 * After APPLIED, the first process may say that the workspace changed under the scan, with
	 * an enum deny_scan_race. The helper answers PROCEED once it has covered every match.
	 */
	MESSAGE_SCAN_RACE = 35,

	/* Phase 2: the network, if it is filtered. */

	/*
	 * The first process sends the sockets that egress/inside.h lists, and a bool that says
	 * whether it waits for forwarded ports. If so, the helper answers PROCEED once it has bound
	 * them. In a renewal it sends no sockets, and always waits.
	 */
	MESSAGE_SOCKETS = 36,

	/*
	 * ---- Between the helper and the runtime, while the container runs ----
	 *
	 * A named sandbox's server and its clients share the runtime's end. The helper ends with
	 * DONE once the workspace is swept. If it dies first, a watchdog sends the last DENIALs and
	 * the DONE, on a channel of its own.
	 */

	/* The helper reports a refusal or a file that it moved, as denial_format()'s text. */
	MESSAGE_DENIAL = 40,
	/* A new server sends the listener and the shared namespaces. Its tree is now the newest. */
	MESSAGE_SERVING = 44,
	/*
	 * Before and after its command, a client sends a struct settling and a channel. The
	 * helper acts on every change so far, and on that channel sends the resulting DENIALs,
	 * STALE if that is asked for and true, and DONE.
	 */
	MESSAGE_SETTLE = 41,
	MESSAGE_STALE = 45,
	/* The server says that nothing else runs in its tree, so any new file is the host's. */
	MESSAGE_IDLE = 42,
	/* The server takes that back, before it lets a command start. */
	MESSAGE_BUSY = 43,
	/* The server says that it has been told to RETIRE. */
	MESSAGE_SUPERSEDED = 46,
	/*
	 * A client that needs a new tree sends a channel. The newest helper answers there with
	 * SESSION, a SESSION_TREE for each running tree, and DONE. helper/session.h says what they
	 * carry.
	 */
	MESSAGE_RENEW = 47,
	MESSAGE_SESSION = 48,
	MESSAGE_SESSION_TREE = 49,
	/* A client sends a path and a channel. JUDGED says there whether a rule covers the path. */
	MESSAGE_JUDGE = 82,
	MESSAGE_JUDGED = 83,

	/* ---- From a later tree's helper to the first ---- */

	/*
	 * It sends a struct egress_tenant, its network policy, its end of the channel for reports,
	 * its tree's control channel, the channel to its inspector if it has one, and a channel for
	 * the answer, which is DONE.
	 */
	MESSAGE_TENANT = 51,

	/* ---- From the proxy to the client of the command that makes a connection ---- */

	/* It sends a denial that a grant would lift. The answer is PROCEED, or a hang-up. */
	MESSAGE_QUESTION = 52,

	/* ---- With the inspector, which egress/inspector.h explains ---- */

	/* It sends the runtime each of the plan's lists of certificates, with its own added. */
	MESSAGE_TRUST = 90,
	/*
	 * The proxy sends the descriptors that egress/handover.h lists. On the last, the inspector
	 * sends DENIALs, and waits for a PROCEED after each that is no mere use.
	 */
	MESSAGE_VISIT = 91,
	/* It sends the runner a secret's name and a channel. The answer is DONE, with the value. */
	MESSAGE_SECRET = 92,

	/*
	 * ---- From a command to its workspace's recorder ----
	 *
	 * Each starts with a struct recorder_call. The answer is PROCEED with a struct
	 * recorder_answer, or STALE if the recorder needs the sandbox's RULES first.
	 */

	/* The client sends its plan's rules, and a pidfd of what they are for. No answer comes. */
	MESSAGE_HISTORY_RULES = 110,
	/* The client sends its command's entry, and starts the command once it has the answer. */
	MESSAGE_HISTORY_BEGIN = 111,
	/* The client sends the rest of the entry. If it hangs up instead, it was interrupted. */
	MESSAGE_HISTORY_END = 112,
	/* A reader of the log asks that running commands' and jobs' changes be put there. */
	MESSAGE_HISTORY_SYNC = 113,

	/*
	 * ---- To the socket broker ----
	 *
	 * The broker sends READY, and the child answers with LISTENER, or closes the channel if no
	 * broker is wanted after all.
	 */

	/* The runtime reads a shared listener, and passes on a call as a struct seccomp_notif. */
	MESSAGE_CALL = 50,
};
