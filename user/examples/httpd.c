// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Serves a directory over HTTP/1.1, through a connector. SIGINT or SIGTERM stops it gracefully. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <linux/openat2.h>
#include <llhttp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <twq/connector.h>

#define USAGE "usage: httpd [--port PORT] [--address ADDRESS] [--pool SETTINGS] DIR"
#define GRACE_NS (10 * TWQ_SEC)
#define SMALL_FILE 8192
#define METRICS_SIZE 16384
#define NOT_ALLOWED "405 Method Not Allowed"

/* The start of a header's name or value, which is enough to recognise "Expect: 100-continue". */
struct token {
	char text[16];
	size_t length;
};

/* A request and its reply. An idle connection has none. */
struct exchange {
	llhttp_t parser;
	size_t url_length, parsed, received, sent, composed;
	struct token name, value;
	bool expects_continue, expects_other;
	bool begun, complete, keep_alive;
	int file; /* the rest of the reply, from @offset to @size; or -1 */
	off_t offset, size;
	char url[4096], input[4096], output[512 + METRICS_SIZE];
};

static struct twq_connector *connector;
static int root;

static int begin_request(llhttp_t *parser)
{
	struct exchange *exchange = parser->data;

	exchange->begun = true;
	exchange->url_length = 0;
	exchange->name.length = 0;
	exchange->value.length = 0;
	exchange->expects_continue = false;
	exchange->expects_other = false;
	return 0;
}

static int add_to_url(llhttp_t *parser, const char *text, size_t length)
{
	struct exchange *exchange = parser->data;

	if (length >= sizeof(exchange->url) - exchange->url_length)
		return HPE_USER;
	*(char *)mempcpy(exchange->url + exchange->url_length, text, length) = '\0';
	exchange->url_length += length;
	return 0;
}

static int add_to_token(struct token *token, const char *text, size_t length)
{
	for (size_t i = 0; i < length && token->length < sizeof(token->text); i++) {
		if (!isblank((unsigned char)text[i]))
			token->text[token->length++] = text[i];
	}
	return 0;
}

static int add_to_name(llhttp_t *parser, const char *text, size_t length)
{
	return add_to_token(&((struct exchange *)parser->data)->name, text, length);
}

static int add_to_value(llhttp_t *parser, const char *text, size_t length)
{
	return add_to_token(&((struct exchange *)parser->data)->value, text, length);
}

static bool token_is(const struct token *token, const char *text)
{
	return token->length == strlen(text) && !strncasecmp(token->text, text, token->length);
}

/* HTTP/1.0 has no expectations, and its clients would not understand the interim reply. */
static int end_header(llhttp_t *parser)
{
	struct exchange *exchange = parser->data;

	if (token_is(&exchange->name, "Expect") && parser->http_minor && exchange->value.length) {
		exchange->expects_continue = token_is(&exchange->value, "100-continue");
		exchange->expects_other |= !exchange->expects_continue;
	}
	exchange->name.length = 0;
	exchange->value.length = 0;
	return 0;
}

/* The pause is for a client that waits to hear from the server before it sends its body. */
static int end_headers(llhttp_t *parser)
{
	struct exchange *exchange = parser->data;
	bool has_body = parser->content_length || (parser->flags & F_CHUNKED);

	return exchange->expects_other || (exchange->expects_continue && has_body) ? HPE_PAUSED : 0;
}

/* The pause leaves a pipelined request unparsed until this one is answered. */
static int end_request(llhttp_t *parser)
{
	struct exchange *exchange = parser->data;

	exchange->complete = true;
	exchange->keep_alive = llhttp_should_keep_alive(parser) && !parser->upgrade;
	return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
	.on_message_begin = begin_request,
	.on_url = add_to_url,
	.on_header_field = add_to_name,
	.on_header_value = add_to_value,
	.on_header_value_complete = end_header,
	.on_headers_complete = end_headers,
	.on_message_complete = end_request,
};

/* A NULL @body leaves that to exchange->file. */
static void compose(struct exchange *exchange, const char *status, const char *type,
		    const char *body, off_t size)
{
	exchange->sent = 0;
	exchange->composed = sprintf(
		exchange->output,
		"HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %lld\r\n%s%s\r\n", status, type,
		(long long)size, !strcmp(status, NOT_ALLOWED) ? "Allow: GET, HEAD\r\n" : "",
		!exchange->keep_alive	     ? "Connection: close\r\n" :
		!exchange->parser.http_minor ? "Connection: keep-alive\r\n" :
					       "");
	if (exchange->parser.method == HTTP_HEAD)
		return;
	if (body) {
		memcpy(exchange->output + exchange->composed, body, size);
		exchange->composed += size;
	} else {
		exchange->size = size;
	}
}

static void refuse(struct exchange *exchange, const char *status)
{
	compose(exchange, status, "text/plain", status, (off_t)strlen(status));
}

static void serve_metrics(struct exchange *exchange)
{
	struct twq_connector_counters front;
	struct twq_stats pool;
	char text[METRICS_SIZE];

	twq_connector_stats(connector, &front);
	twq_pool_stats(twq_connector_pool(connector), &pool);
	twq_connector_stats_format(&front, 1, TWQ_FORMAT_PROMETHEUS, text, sizeof(text));
	twq_stats_format(&pool, 1, TWQ_FORMAT_PROMETHEUS, text + strlen(text),
			 sizeof(text) - strlen(text));
	compose(exchange, "200 OK", "text/plain; version=0.0.4", text, (off_t)strlen(text));
}

static const char *type_of(const char *path)
{
	static const char *const types[][2] = {
		{ ".html", "text/html" },
		{ ".txt", "text/plain; charset=utf-8" },
		{ ".css", "text/css" },
		{ ".js", "text/javascript" },
		{ ".json", "application/json" },
		{ ".svg", "image/svg+xml" },
		{ ".png", "image/png" },
		{ ".jpg", "image/jpeg" },
		{},
	};

	for (size_t i = 0; types[i][0]; i++) {
		if (!strcasecmp(strrchr(path, '.') ?: "", types[i][0]))
			return types[i][1];
	}
	return "application/octet-stream";
}

static void serve_file(struct exchange *exchange, const char *path)
{
	/* The kernel refuses any way out of the directory, be it by ".." or by a link. */
	struct open_how how = { .flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
				.resolve = RESOLVE_BENEATH };
	char small[SMALL_FILE];
	struct stat status;

	exchange->file = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	if (exchange->file < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		refuse(exchange, "503 Service Unavailable");
	else if (exchange->file < 0 || fstat(exchange->file, &status) || !S_ISREG(status.st_mode))
		refuse(exchange, "404 Not Found");
	else if (status.st_size > SMALL_FILE)
		compose(exchange, "200 OK", type_of(path), NULL, status.st_size);
	else if (read(exchange->file, small, status.st_size) == status.st_size)
		compose(exchange, "200 OK", type_of(path), small, status.st_size);
	else
		refuse(exchange, "500 Internal Server Error");
}

/* Decodes the URL's path into @path, which has room for it; false if it is malformed. */
static bool decode_path(const struct exchange *exchange, char *path)
{
	const char *next = exchange->url, *end = next + strcspn(next, "?#");

	/* The parser has checked the form of an absolute URL, whose host does not matter here. */
	if (*next != '/') {
		next = memmem(next, end - next, "://", 3);
		if (!next)
			return false;
		next += 3 + strcspn(next + 3, "/?#");
	}
	for (; next < end; path++) {
		*path = *next++;
		if (*path != '%')
			continue;
		if (end - next < 2 || !isxdigit(next[0]) || !isxdigit(next[1]))
			return false;
		*path = (char)strtol((char[]){ next[0], next[1], '\0' }, NULL, 16);
		if (!*path)
			return false;
		next += 2;
	}
	*path = '\0';
	return true;
}

static bool is_allowed(const struct exchange *exchange)
{
	return exchange->parser.method == HTTP_GET || exchange->parser.method == HTTP_HEAD;
}

static void answer(struct exchange *exchange)
{
	char path[sizeof(exchange->url) + sizeof("index.html")];

	if (!is_allowed(exchange)) {
		refuse(exchange, NOT_ALLOWED);
	} else if (!decode_path(exchange, path)) {
		refuse(exchange, "400 Bad Request");
	} else if (!strcmp(path, "/metrics")) {
		serve_metrics(exchange);
	} else {
		if (!*path || path[strlen(path) - 1] == '/')
			memcpy(path + strlen(path), "index.html", sizeof("index.html"));
		serve_file(exchange, path + strspn(path, "/"));
	}
}

/* Whatever is left of the request is unread, so no other can follow it. */
static void refuse_early(struct exchange *exchange, const char *status)
{
	exchange->complete = true;
	exchange->keep_alive = false;
	refuse(exchange, status);
}

static void parse_input(struct exchange *exchange, bool is_last)
{
	llhttp_t *parser = &exchange->parser;
	llhttp_errno_t ret = llhttp_execute(parser, exchange->input + exchange->parsed,
					    exchange->received - exchange->parsed);

	exchange->parsed = exchange->received;
	if (ret != HPE_PAUSED) {
		if (ret)
			refuse_early(exchange,
				     ret == HPE_USER ? "414 URI Too Long" : "400 Bad Request");
		return;
	}
	exchange->parsed = llhttp_get_error_pos(parser) - exchange->input;
	llhttp_resume(parser);
	if (exchange->complete) {
		exchange->keep_alive &= !is_last;
		answer(exchange);
	} else if (exchange->expects_other) {
		refuse_early(exchange, "417 Expectation Failed");
	} else if (!is_allowed(exchange)) {
		refuse_early(exchange, NOT_ALLOWED);
	} else {
		exchange->sent = 0;
		exchange->composed = sprintf(exchange->output, "HTTP/1.1 100 Continue\r\n\r\n");
	}
}

/* Returns 0 once the whole reply is sent, or an errno. */
static int send_reply(struct exchange *exchange, int fd)
{
	while (exchange->sent < exchange->composed) {
		ssize_t count = send(fd, exchange->output + exchange->sent,
				     exchange->composed - exchange->sent,
				     MSG_NOSIGNAL | (exchange->size ? MSG_MORE : 0));

		if (count < 0)
			return errno;
		exchange->sent += count;
	}
	while (exchange->offset < exchange->size) {
		ssize_t count = sendfile(fd, exchange->file, &exchange->offset,
					 exchange->size - exchange->offset);

		if (count <= 0)
			return count ? errno : EIO;
	}
	return 0;
}

static void await_request(struct exchange *exchange)
{
	if (exchange->file >= 0)
		close(exchange->file);
	exchange->file = -1;
	exchange->sent = 0;
	exchange->composed = 0;
	exchange->offset = 0;
	exchange->size = 0;
	exchange->begun = false;
	exchange->complete = false;
}

/* It reads once at most, so that a client that never pauses cannot keep the worker. */
static enum twq_next advance(struct exchange *exchange, struct twq_connection *connection)
{
	int fd = twq_connection_fd(connection);

	if (exchange->sent == exchange->composed && !exchange->complete) {
		ssize_t count = recv(fd, exchange->input, sizeof(exchange->input), 0);

		if (!count || (count < 0 && errno != EAGAIN))
			return TWQ_NEXT_CLOSE;
		exchange->parsed = 0;
		exchange->received = count < 0 ? 0 : count;
	}
	for (enum twq_next rest = TWQ_NEXT_REST;;) {
		int error = send_reply(exchange, fd);

		if (error == EAGAIN)
			return TWQ_NEXT_ROOM;
		if (error || (exchange->complete && !exchange->keep_alive))
			return TWQ_NEXT_CLOSE;
		if (exchange->complete) {
			await_request(exchange);
			/* A request that follows one that was answered gets a read timeout of its own. */
			rest = TWQ_NEXT_MORE;
		}
		if (exchange->parsed == exchange->received)
			return exchange->begun ? rest : TWQ_NEXT_REQUEST;
		parse_input(exchange, twq_connection_is_last_request(connection));
	}
}

static void forget(void *context, struct twq_connection *connection)
{
	struct exchange *exchange = *twq_connection_data(connection);

	(void)context;
	if (exchange)
		await_request(exchange);
	free(exchange);
	*twq_connection_data(connection) = NULL;
}

static enum twq_next handle(void *context, struct twq_connection *connection)
{
	struct exchange *exchange = *twq_connection_data(connection);
	enum twq_next next;

	if (!exchange) {
		exchange = malloc(sizeof(*exchange));
		if (!exchange)
			return TWQ_NEXT_CLOSE;
		*twq_connection_data(connection) = exchange;
		llhttp_init(&exchange->parser, HTTP_REQUEST, &callbacks);
		exchange->parser.data = exchange;
		exchange->file = -1;
		await_request(exchange);
	}
	next = advance(exchange, connection);
	if (next == TWQ_NEXT_REQUEST || next == TWQ_NEXT_CLOSE)
		forget(context, connection);
	return next;
}

static void send_503(void *context, struct twq_connection *connection)
{
	static const char reply[] =
		"HTTP/1.1 503 Service Unavailable\r\n"
		"Content-Length: 0\r\nRetry-After: 1\r\nConnection: close\r\n\r\n";

	(void)context;
	send(twq_connection_fd(connection), reply, strlen(reply), MSG_NOSIGNAL);
}

static void read_port(const char *port, struct twq_connector_config *config)
{
	if (!*port || strlen(port) > 5 || port[strspn(port, "0123456789")])
		errx(2, "--port: it must be a number from 0 to 65535");
	config->port = strtoul(port, NULL, 10);
}

static void read_arguments(int argc, char **argv, struct twq_connector_config *config,
			   struct twq_config *pool)
{
	static const struct option options[] = {
		{ "port", required_argument, NULL, 'p' },
		{ "address", required_argument, NULL, 'a' },
		{ "pool", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct twq_error error;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'p')
			read_port(optarg, config);
		else if (option == 'a')
			config->address = optarg;
		else if (option == 'h')
			exit(puts(USAGE) < 0);
		else if (option != 's')
			errx(2, USAGE);
		else if (twq_connector_config_parse(config, pool, optarg, &error))
			errx(2, "--pool: %s", error.message);
	}
	if (optind != argc - 1)
		errx(2, USAGE);
	/* The pool does no I/O of its own, so its settings for that can stand for the connector's. */
	config->io = config->io ?: pool->io;
	config->pollers = config->pollers != 1 ? config->pollers : pool->io_rings;
	root = open(argv[optind], O_PATH | O_DIRECTORY);
	if (root < 0)
		err(1, "%s", argv[optind]);
}

int main(int argc, char **argv)
{
	struct twq_connector_config config = twq_connector_config_default();
	/* The handler never waits for a client, so a worker a CPU is enough. */
	struct twq_config pool = twq_config_default();
	struct twq_error error;
	struct rlimit files;
	sigset_t stops;
	int ret;

	twq_config_parse(&pool, "name=httpd", NULL);
	read_arguments(argc, argv, &config, &pool);
	/* So that "max=1" alone makes sense. */
	pool.core = pool.core < pool.max ? pool.core : pool.max;
	config.pool_config = &pool;
	config.handle = handle;
	config.on_overload = send_503;
	config.on_close = forget;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	/* Unlike send(), sendfile() has no flag against the signal for a client that has left. */
	signal(SIGPIPE, SIG_IGN);
	/*
	 * Block these before the connector creates its pool. Workers get the mask of the
	 * pool's creator, and a signal that reached one of them would kill the process.
	 */
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, NULL);

	ret = twq_connector_start(&config, &connector, &error);
	if (ret)
		errx(ret == -EINVAL ? 2 : 1, "%s", error.message);
	printf("listening on %s port %u\n", config.address ?: config.parsed_address,
	       twq_connector_port(connector));
	fflush(stdout);
	while (sigwaitinfo(&stops, NULL) < 0)
		;
	if (twq_connector_stop(connector, GRACE_NS))
		errx(1, "some requests had to be cut short");
	return 0;
}
