#include "base/thread.h"

#include <string.h>

#include "base/error.h"

static void *run(void *argument)
{
	struct thread *thread = argument;

	thread->result = thread->work(thread->context);
	if (thread->result < 0)
		thread->message = strdup(error_message());
	return NULL;
}

int thread_begin(struct thread *thread, thread_work *work, void *context)
{
	*thread = (struct thread){ .work = work, .context = context };
	int r = pthread_create(&thread->id, NULL, run, thread);
	thread->is_running = r == 0;
	return r == 0 ? 0 : fail_code(r, "start a thread");
}

int thread_join(struct thread *thread)
{
	if (!thread->is_running)
		return 0;
	pthread_join(thread->id, NULL);
	thread->is_running = false;
	auto_free char *message = thread->message;
	return message ? fail(thread->result, "%s", message) : thread->result;
}

int thread_run(thread_work *work, void *context)
{
	struct thread thread;

	TRY(thread_begin(&thread, work, context));
	return thread_join(&thread);
}
