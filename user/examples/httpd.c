// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Serves a directory over HTTP/1.1, through a connector. SIGINT or SIGTERM stops it gracefully. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <http_parser.h>
#include <linux/openat2.h>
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

#define USAGE "usage: httpd --port PORT [--address ADDRESS] [--pool SETTINGS] DIR"
#define GRACE_NS (10 * TWQ_SEC)
#define SMALL_FILE 8192
#define METRICS_SIZE 16384

/* A request and its reply. An idle connection has none. */
struct exchange {
	http_parser parser;
	size_t url_length, parsed, received, sent, composed;
	bool begun, complete, keep_alive;
	int file; /* the rest of the reply, from @offset to @size; or -1 */
	off_t offset, size;
	char url[4096], input[4096], output[512 + METRICS_SIZE];
};

static struct twq_connector *connector;
static int root;

static int begin_request(http_parser *parser)
{
	struct exchange *exchange = parser->data;

	exchange->begun = true;
	exchange->url_length = 0;
	return 0;
}

static int add_to_url(http_parser *parser, const char *text, size_t length)
{
	struct exchange *exchange = parser->data;

	if (length >= sizeof(exchange->url) - exchange->url_length)
		return -1;
	memcpy(exchange->url + exchange->url_length, text, length);
	exchange->url_length += length;
	return 0;
}

/* The pause leaves a pipelined request unparsed until this one is answered. */
static int end_request(http_parser *parser)
{
	((struct exchange *)parser->data)->complete = true;
	http_parser_pause(parser, 1);
	return 0;
}

static const http_parser_settings callbacks = {
	.on_message_begin = begin_request,
	.on_url = add_to_url,
	.on_message_complete = end_request,
};

/* A NULL @body leaves that to exchange->file. */
static void compose(struct exchange *exchange, enum http_status status, const char *type,
		    const char *body, off_t size)
{
	exchange->sent = 0;
	exchange->composed =
		sprintf(exchange->output,
			"HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %lld\r\n%s%s\r\n",
			status, http_status_str(status), type, (long long)size,
			status == HTTP_STATUS_METHOD_NOT_ALLOWED ? "Allow: GET, HEAD\r\n" : "",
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

static void refuse(struct exchange *exchange, enum http_status status)
{
	const char *text = http_status_str(status);

	compose(exchange, status, "text/plain", text, (off_t)strlen(text));
}

static void serve_metrics(struct exchange *exchange)
{
	struct twq_connector_counters front;
	struct twq_stats pool;
	char text[METRICS_SIZE];

	twq_connector_stats(connector, &front);
	twq_pool_stats(twq_connector_pool(connector), &pool);
	sprintf(text,
		"# TYPE httpd_connections gauge\nhttpd_connections %llu\n"
		"# TYPE httpd_overloaded_total counter\nhttpd_overloaded_total %llu\n",
		(unsigned long long)front.connections, (unsigned long long)front.overloaded);
	twq_stats_format(&pool, 1, TWQ_FORMAT_PROMETHEUS, text + strlen(text),
			 sizeof(text) - strlen(text));
	compose(exchange, HTTP_STATUS_OK, "text/plain; version=0.0.4", text, (off_t)strlen(text));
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
		refuse(exchange, HTTP_STATUS_SERVICE_UNAVAILABLE);
	else if (exchange->file < 0 || fstat(exchange->file, &status) || !S_ISREG(status.st_mode))
		refuse(exchange, HTTP_STATUS_NOT_FOUND);
	else if (status.st_size > SMALL_FILE)
		compose(exchange, HTTP_STATUS_OK, type_of(path), NULL, status.st_size);
	else if (read(exchange->file, small, status.st_size) == status.st_size)
		compose(exchange, HTTP_STATUS_OK, type_of(path), small, status.st_size);
	else
		refuse(exchange, HTTP_STATUS_INTERNAL_SERVER_ERROR);
}

/* Decodes the URL's path into @path, which has room for it; false if it is malformed. */
static bool decode_path(const struct exchange *exchange, char *path)
{
	struct http_parser_url url = {};
	const char *next, *end;

	if (http_parser_parse_url(exchange->url, exchange->url_length, 0, &url))
		return false;
	next = exchange->url + url.field_data[UF_PATH].off;
	for (end = next + url.field_data[UF_PATH].len; next < end; path++) {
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

static void answer(struct exchange *exchange)
{
	char path[sizeof(exchange->url) + sizeof("index.html")];

	if (exchange->parser.method != HTTP_GET && exchange->parser.method != HTTP_HEAD) {
		refuse(exchange, HTTP_STATUS_METHOD_NOT_ALLOWED);
	} else if (!decode_path(exchange, path)) {
		refuse(exchange, HTTP_STATUS_BAD_REQUEST);
	} else if (!strcmp(path, "/metrics")) {
		serve_metrics(exchange);
	} else {
		if (!*path || path[strlen(path) - 1] == '/')
			memcpy(path + strlen(path), "index.html", sizeof("index.html"));
		serve_file(exchange, path + strspn(path, "/"));
	}
}

static void parse_input(struct exchange *exchange, bool is_last)
{
	http_parser *parser = &exchange->parser;

	exchange->parsed +=
		http_parser_execute(parser, &callbacks, exchange->input + exchange->parsed,
				    exchange->received - exchange->parsed);
	if (exchange->complete) {
		exchange->keep_alive =
			http_should_keep_alive(parser) && !parser->upgrade && !is_last;
		answer(exchange);
		http_parser_pause(parser, 0);
	} else if (parser->http_errno) {
		exchange->complete = true;
		exchange->keep_alive = false;
		refuse(exchange, parser->http_errno == HPE_CB_url ? HTTP_STATUS_URI_TOO_LONG :
								    HTTP_STATUS_BAD_REQUEST);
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
	exchange->offset = 0;
	exchange->size = 0;
	exchange->begun = false;
	exchange->complete = false;
}

/* It reads once at most, so that a client that never pauses cannot keep the worker. */
static enum twq_next advance(struct exchange *exchange, struct twq_connection *connection)
{
	int fd = twq_connection_fd(connection);

	if (!exchange->complete) {
		ssize_t count = recv(fd, exchange->input, sizeof(exchange->input), 0);

		if (!count || (count < 0 && errno != EAGAIN))
			return TWQ_NEXT_CLOSE;
		exchange->parsed = 0;
		exchange->received = count < 0 ? 0 : count;
	}
	/* A request that follows one that was answered gets a read timeout of its own. */
	for (enum twq_next rest = TWQ_NEXT_REST;; rest = TWQ_NEXT_MORE) {
		int error;

		if (!exchange->complete && exchange->parsed < exchange->received)
			parse_input(exchange, twq_connection_is_last_request(connection));
		if (!exchange->complete)
			return exchange->begun ? rest : TWQ_NEXT_REQUEST;
		error = send_reply(exchange, fd);
		if (error == EAGAIN)
			return TWQ_NEXT_ROOM;
		if (error || !exchange->keep_alive)
			return TWQ_NEXT_CLOSE;
		await_request(exchange);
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
		http_parser_init(&exchange->parser, HTTP_REQUEST);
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
	const char *port = NULL;
	struct twq_error error;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		if (option == 'p')
			port = optarg;
		else if (option == 'a')
			config->address = optarg;
		else if (option == 'h')
			exit(puts(USAGE) < 0);
		else if (option != 's')
			errx(2, USAGE);
		else if (twq_config_parse(pool, optarg, &error))
			errx(2, "--pool: %s", error.message);
	}
	if (!port || optind != argc - 1)
		errx(2, USAGE);
	if (!*port || strlen(port) > 5 || port[strspn(port, "0123456789")])
		errx(2, "--port: it must be a number from 0 to 65535");
	config->port = strtoul(port, NULL, 10);
	config->io = pool->io;
	config->pollers = pool->io_rings;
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
	printf("listening on %s port %u\n", config.address, twq_connector_port(connector));
	fflush(stdout);
	while (sigwaitinfo(&stops, NULL) < 0)
		;
	if (twq_connector_stop(connector, GRACE_NS))
		errx(1, "some requests had to be cut short");
	return 0;
}
