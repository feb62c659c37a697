/*
 * A response, in which each "!" stands for the secret, comes out as if it had been cleaned whole:
 * in pieces of any size, plain, compressed or in WebSocket frames. The first byte gives that size.
 */
#include <sys/param.h>

#include "egress/inspect/websocket.h"
#include "fuzz.h"

#define SECRET "One/real+secret"
#define PLACEHOLDER "c0ffee0c0ffee0c"
#define INPUT_MAX 100
#define GZIP (MAX_WBITS + 16)
#define ROOM 8192

struct trial {
	echo_form_list forms;
	size_t piece_size;
};

/* Returns whether the filter has taken all of it. */
static bool pass(const struct trial *trial, enum echo_coding coding, struct buffer in,
		 struct buffer *out)
{
	CLEANUP(echo_release) struct echo_filter filter;

	echo_begin(&filter, &trial->forms, coding);
	for (size_t done = 0;;) {
		if (echo_advance(&filter, done == in.size ? ECHO_AT_END : ECHO_WITHIN) < 0)
			return false;
		if (filter.ready) {
			buffer_add(out, filter.out.data, filter.ready);
			echo_consume(&filter, filter.ready);
			continue;
		}
		if (done == in.size)
			return true;
		const size_t size = MIN(trial->piece_size, in.size - done);
		echo_add(&filter, in.data + done, size);
		done += size;
	}
}

static void convert(bool packs, struct buffer in, struct buffer *out)
{
	z_stream stream = { .next_in = (const Bytef *)in.data,
			    .avail_in = (uInt)in.size,
			    .next_out = (Bytef *)buffer_reserve(out, ROOM),
			    .avail_out = ROOM };

	if (packs) {
		deflateInit2(&stream, 1, Z_DEFLATED, GZIP, 1, Z_DEFAULT_STRATEGY);
		deflate(&stream, Z_FINISH);
		deflateEnd(&stream);
	} else {
		inflateInit2(&stream, GZIP);
		inflate(&stream, Z_FINISH);
		inflateEnd(&stream);
	}
	out->size = ROOM - stream.avail_out;
}

static void assert_same(struct buffer one, struct buffer other)
{
	assert(one.size == other.size &&
	       (!one.size || memcmp(one.data, other.data, one.size) == 0));
}

static void check_packed(const struct trial *trial, struct buffer text, struct buffer cleaned,
			 bool has_echo)
{
	CLEANUP(buffer_release) struct buffer packed = { 0 };
	CLEANUP(buffer_release) struct buffer out = { 0 };
	CLEANUP(buffer_release) struct buffer unpacked = { 0 };

	convert(true, text, &packed);
	assert(pass(trial, ECHO_REPACKED, packed, &out));
	convert(false, out, &unpacked);
	assert_same(unpacked, cleaned);
	buffer_consume(&out, out.size);
	assert(pass(trial, ECHO_CHECKED, packed, &out) == !has_echo);
	buffer_consume(&unpacked, unpacked.size);
	convert(false, out, &unpacked);
	if (!has_echo)
		assert_same(out, packed);
	assert(!memmem(unpacked.data, unpacked.size, SECRET, strlen(SECRET)));
}

/* Each piece is a frame, of one message. */
static void check_frames(const struct trial *trial, struct buffer text, struct buffer cleaned)
{
	CLEANUP(echo_release) struct echo_filter filter;
	CLEANUP(buffer_release) struct buffer in = { 0 };
	CLEANUP(buffer_release) struct buffer frames = { 0 };
	CLEANUP(buffer_release) struct buffer message = { 0 };
	struct websocket websocket = { 0 };

	echo_begin(&filter, &trial->forms, ECHO_PLAIN);
	for (size_t done = 0, size; done < text.size; done += size) {
		size = MIN(trial->piece_size, text.size - done);
		buffer_add_number(&in, (done ? 0 : 2) | (done + size == text.size ? 0x80 : 0), 1);
		buffer_add_number(&in, size, 1);
		buffer_add(&in, text.data + done, size);
		assert(websocket_clean(&websocket, &filter, &in, &frames) == 0);
	}
	while (frames.size) {
		const size_t size = (uint8_t)frames.data[1];
		assert(size < 126);
		buffer_add(&message, frames.data + 2, size);
		buffer_consume(&frames, 2 + size);
	}
	assert_same(message, cleaned);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	auto_arena struct arena arena = { 0 };
	CLEANUP(buffer_release) struct buffer text = { 0 };
	CLEANUP(buffer_release) struct buffer cleaned = { 0 };
	CLEANUP(buffer_release) struct buffer out = { 0 };
	struct trial trial = { .piece_size = size ? data[0] % 64U + 1 : 1 };

	if (size < 2 || size > INPUT_MAX)
		return 0;
	echo_forms_add(&arena, SECRET, PLACEHOLDER, &trial.forms);
	for (size_t i = 1; i < size; i++)
		buffer_add(&text, data[i] == '!' ? SECRET : (const char *)data + i,
			   data[i] == '!' ? strlen(SECRET) : 1);
	buffer_add(&cleaned, text.data, text.size);
	const bool has_echo = echo_overwrite(&trial.forms, cleaned.data, cleaned.size);
	assert(pass(&trial, ECHO_PLAIN, text, &out));
	assert_same(out, cleaned);
	check_frames(&trial, text, cleaned);
	/* These take ten times as long. */
	if (*data < 16)
		check_packed(&trial, text, cleaned, has_echo);
	if (data[1] == 0x1f)
		pass(&trial, ECHO_REPACKED, text, &out);
	return 0;
}
