// SPDX-License-Identifier: GPL-2.0 OR MIT
/* hello PORT [POOL SETTINGS]: Hello.java's servlet, on a connector with its default settings. */
#include <err.h>
#include <errno.h>
#include <http_parser.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <twq/connector.h>

struct conversation {
	http_parser parser;
	int fd;
	enum twq_next next;
};

static int begin_request(http_parser *parser)
{
	((struct conversation *)parser)->next = TWQ_NEXT_REST;
	return 0;
}

/* A client that leaves so many replies unread that one does not fit is dropped. */
static int reply(http_parser *parser)
{
	static const char text[] = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
				   "Content-Length: 5\r\n\r\nhello";
	struct conversation *conversation = (struct conversation *)parser;

	conversation->next = http_should_keep_alive(parser) ? TWQ_NEXT_REQUEST : TWQ_NEXT_CLOSE;
	return send(conversation->fd, text, sizeof(text) - 1, MSG_NOSIGNAL) != sizeof(text) - 1;
}

static enum twq_next handle(void *context, struct twq_connection *connection)
{
	static const http_parser_settings callbacks = { .on_message_begin = begin_request,
							.on_message_complete = reply };
	struct conversation *conversation = *twq_connection_data(connection);
	char input[4096];
	ssize_t count;

	(void)context;
	if (!conversation) {
		conversation = malloc(sizeof(*conversation));
		if (!conversation)
			return TWQ_NEXT_CLOSE;
		*twq_connection_data(connection) = conversation;
		http_parser_init(&conversation->parser, HTTP_REQUEST);
		conversation->fd = twq_connection_fd(connection);
		conversation->next = TWQ_NEXT_REQUEST;
	}
	count = recv(conversation->fd, input, sizeof(input), 0);
	if (count <= 0)
		return count && errno == EAGAIN ? conversation->next : TWQ_NEXT_CLOSE;
	http_parser_execute(&conversation->parser, &callbacks, input, count);
	return conversation->parser.http_errno ? TWQ_NEXT_CLOSE : conversation->next;
}

static void forget(void *context, struct twq_connection *connection)
{
	(void)context;
	free(*twq_connection_data(connection));
}

int main(int argc, char **argv)
{
	struct twq_connector_config config = twq_connector_config_default();
	struct twq_config pool = twq_config_server();
	struct twq_connector *connector;
	struct twq_error error;

	if (argc != 2 && argc != 3)
		errx(2, "usage: PORT [POOL SETTINGS]");
	config.port = strtoul(argv[1], NULL, 10);
	config.pool_config = argc == 3 ? &pool : NULL;
	config.handle = handle;
	config.on_close = forget;
	if ((argc == 3 && twq_config_parse(&pool, argv[2], &error)) ||
	    twq_connector_start(&config, &connector, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	for (;;)
		pause();
}
