// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Prints the key of every setting that the library knows. */
#include <stdio.h>
#include <string.h>

#include <twq/twq.h>

int main(void)
{
	struct twq_config config = twq_config_default();
	static char text[TWQ_SETTINGS_MAX];

	config.name[0] = 'a';
	twq_config_format(&config, text, sizeof(text));
	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
		printf("%.*s\n", (int)strcspn(line, "="), line);
	return 0;
}
