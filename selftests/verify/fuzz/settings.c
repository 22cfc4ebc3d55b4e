// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Any text is either refused, with nothing changed, or gives settings that survive as text. */
#include "verify.h"

/* Buffers have no byte to spare, so that AddressSanitizer sees any overrun. */
static void verify_round_trip(const struct twq_config *config, size_t any_number)
{
	size_t length = twq_config_format(config, NULL, 0), room = any_number % length + 1;
	char *text = malloc(length + 1), *start = malloc(room);
	/* Another preset, so that a key which the text lacks shows. */
	struct twq_config again = twq_config_single();

	assert(twq_config_format(config, text, length + 1) == length && strlen(text) == length);
	assert(twq_config_format(config, start, room) == length);
	assert(strlen(start) == room - 1 && !strncmp(start, text, room - 1));

	assert(!twq_config_parse(&again, text, NULL));
	assert(are_same(&again, config));
	free(start);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct twq_config base = twq_config_server(), config = base, unexplained = base;
	/* A copy ends where the text does. */
	char *text = strndup((const char *)data, size);
	struct twq_error error;
	int ret;

	memset(&error, 0xff, sizeof(error));
	ret = twq_config_parse(&config, text, &error);
	assert(twq_config_parse(&unexplained, text, NULL) == ret);
	assert(are_same(&unexplained, &config));
	if (ret) {
		assert(ret == -EINVAL && are_same(&config, &base));
		verify_error(&error, text);
	} else {
		verify_round_trip(&config, size * 7);
	}
	free(text);
	return 0;
}
