#include "secrets/hider.h"

#include "base/text.h"
#include "secrets/placeholder.h"

const char *hider_hide(struct hider *self, const char *name, const char *secret)
{
	struct placeholder_key key;

	if (string_list_has(&self->issued, secret))
		return secret;
	self->found = true;
	if (!self->terms->workspace)
		return "";
	if (placeholder_key_load(self->arena, self->terms->workspace, &key) < 0) {
		self->is_lost = true;
		return "";
	}
	const char *placeholder = placeholder_of(self->arena, &key, secret);
	list_push(self->arena, &self->issued, placeholder);
	if (!string_list_has(&self->result->names, name))
		list_push(self->arena, &self->result->names, name);
	return placeholder;
}

const char *hider_login(struct hider *self, const char *login)
{
	list_each(secret, &self->terms->bound) {
		if (text_equal(login, arena_printf(self->arena, "${%s}", secret->name)))
			return login;
		if (secret->value && text_equal(login, secret->value)) {
			self->found = true;
			list_push(self->arena, &self->issued, secret->placeholder);
			return secret->placeholder;
		}
	}
	self->found = self->result->lacks_login = true;
	return "";
}
