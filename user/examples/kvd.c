// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A durable key-value server for Redis's clients. SIGINT or SIGTERM stops it gracefully.
 *
 * A SET joins a batch and suspends its connection. One task writes the batch to the log, puts it
 * into the table and fulfils its promise. So nobody reads a value that a crash could take back.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <libgen.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <twq/connector.h>

#define DEFAULTS "name=kvd port=6379 max-connections=1000 policy=block:60s"
#define MAX_COMMAND (1 << 20) /* bytes, as sent */
#define MAX_WORDS 64
#define MAX_CHANNELS 64 /* for one client */
#define MAX_MAIL (8 << 20) /* that a subscriber has yet to be sent */
#define CHUNK 16384
#define SIGNATURE "kvd log\n"

/* Its strings point into the input. */
struct command {
	GString whole, word[MAX_WORDS];
	size_t count;
	const char *error;
};

struct client {
	struct twq_connection *connection;
	GString *input, *output;
	uint64_t batch; /* the number of the last one that it has joined */
	bool is_closing;
	GHashTable *channels; /* NULL until it subscribes; mail_lock covers this and the rest */
	GString *mail;
};

/* The log is the signature, batches that each have this before their commands, and zeroes. */
struct header {
	uint64_t offset, length; /* its own, and that of the commands; little-endian */
	char checksum[32];
} __attribute__((packed));

static struct twq_pool *pool;
static GMutex table_lock, mail_lock;
static GHashTable *table;
static GList *subscribers;

static struct {
	GMutex lock;
	GString *commands; /* of the batch that is filling */
	struct twq_task *promise; /* its connections wait for this; NULL while it is empty */
	uint64_t taken; /* batches before it */
	atomic_ullong durable; /* the number of the last batch that is */
	struct twq_task flush; /* only this uses the rest */
	int fd;
	off_t size, end; /* of the batches, and of the zeroes */
} journal;

static void add_number(GString *to, char type, size_t number)
{
	char line[24];

	g_string_append_len(to, line, sprintf(line, "%c%zu\r\n", type, number));
}

static void add_bulk(GString *to, const GString *string)
{
	add_number(to, '$', string->len);
	g_string_append(g_string_append_len(to, string->str, (gssize)string->len), "\r\n");
}

/* One block holds it all, for free(). */
static GString *copy(const GString *string)
{
	GString *block = g_malloc(sizeof(*block) + string->len);

	*block = (GString){ memcpy(block + 1, string->str, string->len), string->len, 0 };
	return block;
}

static GHashTable *make_table(void)
{
	return g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, free,
				     free);
}

/* These three return false if the input has run out, or with command->error if it is wrong. */
static bool expect(struct command *command, const char **next, const char *end, const char *string)
{
	for (; *string && *next < end; string++) {
		if (*(*next)++ != *string) {
			command->error = "expected an array of bulk strings";
			return false;
		}
	}
	return !*string;
}

static bool read_number(struct command *command, const char **next, const char *end, size_t *number)
{
	const char *start = *next;

	for (*number = 0; *next < end && *next - start < 9 && **next >= '0' && **next <= '9';
	     ++*next)
		*number = *number * 10 + **next - '0';
	return expect(command, next, end, *next > start ? "\r\n" : "0");
}

static bool parse(struct command *command, const char *start, const char *end)
{
	const char *next = start;

	command->error = NULL;
	command->count = 1;
	command->word[0] = (GString){ .str = "PING", .len = 4 };
	/* It is the one inline command, so that nothing in a web page's request is obeyed. */
	if (next < end && *next == 'P') {
		command->whole = (GString){ .str = (char *)start, .len = 6 };
		return expect(command, &next, end, "PING\r\n");
	}
	if (!expect(command, &next, end, "*") || !read_number(command, &next, end, &command->count))
		return false;
	if (!command->count || command->count > MAX_WORDS)
		command->error = "a command has 1 to 64 words";
	for (size_t i = 0; i < command->count && !command->error; i++) {
		GString *word = &command->word[i];

		if (!expect(command, &next, end, "$") ||
		    !read_number(command, &next, end, &word->len))
			return false;
		if (next - start + word->len + 2 > MAX_COMMAND)
			command->error = "a command is limited to 1 MiB";
		if (command->error || word->len > (size_t)(end - next))
			return false;
		word->str = (char *)next;
		next += word->len;
		if (!expect(command, &next, end, "\r\n"))
			return false;
	}
	command->whole = (GString){ .str = (char *)start, .len = next - start };
	return !command->error;
}

static bool is(const struct command *command, const char *name, size_t least, size_t most)
{
	return command->count > least && command->count <= most + 1 &&
	       command->word[0].len == strlen(name) &&
	       !strncasecmp(command->word[0].str, name, strlen(name));
}

static void apply(const char *next, const char *end)
{
	struct command command;

	for (; parse(&command, next, end) && is(&command, "SET", 2, 2); next += command.whole.len) {
		g_mutex_lock(&table_lock);
		g_hash_table_insert(table, copy(&command.word[1]), copy(&command.word[2]));
		g_mutex_unlock(&table_lock);
	}
}

static struct header header_for(off_t offset, const char *text, size_t length)
{
	g_autofree char *sum = g_compute_checksum_for_data(G_CHECKSUM_MD5, (void *)text, length);
	struct header header = { GUINT64_TO_LE(offset), GUINT64_TO_LE(length), "" };

	memcpy(header.checksum, sum, sizeof(header.checksum));
	return header;
}

/* After a failed write nobody knows what the disk holds, so only a restart can go on. */
static off_t write_log(const void *data, size_t length, off_t offset)
{
	errno = ENOSPC;
	if (pwrite(journal.fd, data, length, offset) != (ssize_t)length)
		err(1, "cannot write the log");
	return offset + (off_t)length;
}

/* A sync takes longer if the file has grown, so the file grows ahead of the batches. */
static void append_to_log(GString *commands)
{
	struct header header = header_for(journal.size, commands->str, commands->len);
	off_t size = journal.size + (off_t)(sizeof(header) + commands->len);
	static char zeroes[256 << 10];

	g_string_prepend_len(commands, (char *)&header, sizeof(header));
	if (size > journal.end)
		journal.end = write_log(zeroes, sizeof(zeroes), size);
	journal.size = write_log(commands->str, commands->len, journal.size);
}

/* A promise with a callback ends on a worker, so the next write is queued before the replies. */
static void free_promise(struct twq_task *promise)
{
	free(promise);
}

/* A batch's first SET kicks this, which never runs twice at once. The batch fills until it runs. */
static long flush(void *arg G_GNUC_UNUSED)
{
	g_autoptr(GString) commands = journal.commands;
	struct twq_task *promise;

	g_mutex_lock(&journal.lock);
	journal.taken++;
	journal.commands = g_string_new(NULL);
	promise = g_steal_pointer(&journal.promise);
	g_mutex_unlock(&journal.lock);
	append_to_log(commands);
	apply(commands->str + sizeof(struct header), commands->str + commands->len);
	journal.durable++;
	return twq_promise_fulfil(promise, 0);
}

static void set(struct client *client, const struct command *command)
{
	int ret = 0;

	g_mutex_lock(&journal.lock);
	if (!journal.promise) {
		twq_promise_init(journal.promise = g_new(struct twq_task, 1));
		journal.promise->done = free_promise;
		ret = twq_submit(pool, journal.promise) ?: twq_kick(pool, &journal.flush);
	}
	if (ret || (client->batch <= journal.taken &&
		    twq_connection_wake_after(client->connection, journal.promise)))
		errx(1, "cannot start a write to the log");
	g_string_append_len(journal.commands, command->whole.str, (gssize)command->whole.len);
	client->batch = journal.taken + 1;
	g_mutex_unlock(&journal.lock);
	g_string_append(client->output, "+OK\r\n");
}

static void get(struct client *client, const GString *key)
{
	const GString *value;

	g_mutex_lock(&table_lock);
	value = g_hash_table_lookup(table, key);
	if (value)
		add_bulk(client->output, value);
	else
		g_string_append(client->output, "$-1\r\n");
	g_mutex_unlock(&table_lock);
}

static void subscribe(struct client *client, const GString *channel)
{
	g_mutex_lock(&mail_lock);
	if (!client->channels) {
		client->channels = make_table();
		subscribers = g_list_prepend(subscribers, client);
		twq_connection_set_timeout(client->connection, TWQ_NEXT_REQUEST, TWQ_FOREVER);
	}
	g_hash_table_insert(client->channels, copy(channel), NULL);
	g_mutex_unlock(&mail_lock);
	add_bulk(g_string_append(client->output, "*3\r\n$9\r\nsubscribe\r\n"), channel);
	add_number(client->output, ':', g_hash_table_size(client->channels));
}

/* It needs no reference to a connection, since forget() takes the same lock. */
static void publish(struct client *client, const GString *channel, const GString *message)
{
	size_t count = 0;

	g_mutex_lock(&mail_lock);
	for (GList *each = subscribers; each; each = each->next) {
		struct client *to = each->data;

		if (to->mail->len > MAX_MAIL || !g_hash_table_contains(to->channels, channel))
			continue;
		add_bulk(g_string_append(to->mail, "*3\r\n$7\r\nmessage\r\n"), channel);
		add_bulk(to->mail, message);
		count += !twq_connection_wake(to->connection) && to->mail->len <= MAX_MAIL;
	}
	g_mutex_unlock(&mail_lock);
	add_number(client->output, ':', count);
}

static void obey(struct client *client, const struct command *command)
{
	size_t channels = client->channels ? g_hash_table_size(client->channels) : 0;

	if (is(command, "SUBSCRIBE", 1, MAX_CHANNELS - channels)) {
		for (size_t i = 1; i < command->count; i++)
			subscribe(client, &command->word[i]);
	} else if (channels && is(command, "PING", 0, 0)) {
		g_string_append(client->output, "*2\r\n$4\r\npong\r\n$0\r\n\r\n");
	} else if (channels) {
		g_string_append(client->output, "-ERR only PING, or SUBSCRIBE up to 64 in all\r\n");
	} else if (is(command, "GET", 1, 1)) {
		get(client, &command->word[1]);
	} else if (is(command, "SET", 2, 2)) {
		set(client, command);
	} else if (is(command, "PUBLISH", 2, 2)) {
		publish(client, &command->word[1], &command->word[2]);
	} else if (is(command, "PING", 0, 0)) {
		g_string_append(client->output, "+PONG\r\n");
	} else {
		g_string_append(client->output,
				"-ERR unknown command, or wrong number of arguments\r\n");
	}
}

/* Obeys what it can of the input. Only a SET may follow one that is not durable yet. */
static bool obey_input(struct client *client)
{
	struct command command = {};
	size_t done = 0;

	while (done < client->input->len && client->output->len < 4UL * CHUNK &&
	       parse(&command, client->input->str + done,
		     client->input->str + client->input->len) &&
	       (client->batch <= journal.durable || is(&command, "SET", 2, 2))) {
		obey(client, &command);
		done += command.whole.len;
	}
	g_string_erase(client->input, 0, (gssize)done);
	if (command.error)
		g_string_append_printf(client->output, "-ERR protocol error: %s\r\n",
				       command.error);
	client->is_closing = command.error;
	return done || command.error;
}

/* Returns false for a subscriber that has fallen too far behind. */
static bool fetch_mail(struct client *client)
{
	bool is_whole;

	g_mutex_lock(&mail_lock);
	is_whole = client->mail->len <= MAX_MAIL;
	if (is_whole && !client->output->len) {
		g_string_append_len(client->output, client->mail->str, (gssize)client->mail->len);
		g_string_truncate(client->mail, 0);
	}
	g_mutex_unlock(&mail_lock);
	return is_whole;
}

/* It reads once at most, so that a client that never pauses cannot keep the worker. */
static enum twq_next handle(void *context G_GNUC_UNUSED, struct twq_connection *connection)
{
	struct client *client = *twq_connection_data(connection);
	/* One that is resumed has probably sent nothing since, and a poller will tell if it has. */
	bool may_read = client->channels || !twq_connection_events(connection);
	enum twq_next rest = TWQ_NEXT_REST;
	int fd = twq_connection_fd(connection);
	char chunk[CHUNK];
	ssize_t count;

	while (client->batch <= journal.durable) {
		if (client->channels && !fetch_mail(client))
			return TWQ_NEXT_CLOSE;
		if (client->output->len) {
			count = send(fd, client->output->str, client->output->len, MSG_NOSIGNAL);
			if (count < 0)
				return errno == EAGAIN ? TWQ_NEXT_ROOM : TWQ_NEXT_CLOSE;
			g_string_erase(client->output, 0, count);
		} else if (client->is_closing) {
			return TWQ_NEXT_CLOSE;
		} else if (obey_input(client)) {
			rest = TWQ_NEXT_MORE;
		} else if (may_read) {
			may_read = false;
			count = recv(fd, chunk, sizeof(chunk), 0);
			client->is_closing = !count || (count < 0 && errno != EAGAIN);
			g_string_append_len(client->input, chunk, MAX(count, 0));
		} else {
			return client->input->len ? rest : TWQ_NEXT_REQUEST;
		}
	}
	return TWQ_NEXT_RESUME;
}

static enum twq_next welcome(void *context G_GNUC_UNUSED, struct twq_connection *connection,
			     const struct sockaddr *peer G_GNUC_UNUSED,
			     socklen_t size G_GNUC_UNUSED)
{
	struct client *client = g_new(struct client, 1);

	*client = (struct client){ connection, .input = g_string_new(NULL),
				   .output = g_string_new(NULL), .mail = g_string_new(NULL) };
	*twq_connection_data(connection) = client;
	return TWQ_NEXT_REQUEST;
}

static void forget(void *context G_GNUC_UNUSED, struct twq_connection *connection)
{
	struct client *client = *twq_connection_data(connection);

	g_mutex_lock(&mail_lock);
	subscribers = g_list_remove(subscribers, client);
	g_mutex_unlock(&mail_lock);
	g_clear_pointer(&client->channels, g_hash_table_destroy);
	g_string_free(client->input, TRUE);
	g_string_free(client->output, TRUE);
	g_string_free(client->mail, TRUE);
	free(client);
}

/* Returns the end of the batch at offset @at, or 0 if no whole one is there. */
static off_t end_of_batch(const char *text, off_t size, off_t at)
{
	const struct header *header = (const void *)(text + at);
	off_t start = at + (off_t)sizeof(*header);
	uint64_t length = start <= size ? GUINT64_FROM_LE(header->length) : 0;

	if (!length || length > (uint64_t)(size - start) ||
	    GUINT64_FROM_LE(header->offset) != (uint64_t)at ||
	    memcmp(header->checksum, header_for(at, text + start, length).checksum, 32) != 0)
		return 0;
	return start + (off_t)length;
}

/* Fills the table. A crash may have kept any parts of a last batch, which was not acknowledged. */
static void replay(const char *path, const char *text, off_t size)
{
	bool is_torn = false;

	journal.size = strlen(SIGNATURE);
	if (size < journal.size || memcmp(text, SIGNATURE, journal.size) != 0)
		errx(1, "%s: it is not a log of kvd's", path);
	for (off_t end; (end = end_of_batch(text, size, journal.size)); journal.size = end)
		apply(text + journal.size + sizeof(struct header), text + end);
	for (off_t at = journal.size; at < size; is_torn |= text[at++] != 0) {
		if (end_of_batch(text, size, at))
			errx(1, "%s: it is damaged at byte %lld", path, (long long)journal.size);
	}
	if (is_torn)
		warnx("%s: dropped an unfinished write at its end", path);
}

static void open_log(char *path)
{
	int folder = open(dirname(strdupa(path)), O_RDONLY | O_DIRECTORY);
	const char *text;
	off_t size;

	journal.fd = open(path, O_RDWR | O_CREAT | O_DSYNC, 0600);
	if (journal.fd < 0 || fsync(folder) || close(folder))
		err(1, "%s", path);
	if (flock(journal.fd, LOCK_EX | LOCK_NB))
		errx(1, "%s: another process is using it", path);
	size = lseek(journal.fd, 0, SEEK_END) ?: write_log(SIGNATURE, strlen(SIGNATURE), 0);
	text = mmap(NULL, size, PROT_READ, MAP_SHARED, journal.fd, 0);
	if (text == MAP_FAILED)
		err(1, "%s", path);
	replay(path, text, size);
	if (munmap((void *)text, size) || ftruncate(journal.fd, journal.size) || fsync(journal.fd))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	struct twq_connector_config config = twq_connector_config_default();
	struct twq_config workers = twq_config_default(); /* one a CPU: only the flush waits */
	struct twq_connector *connector;
	struct twq_error error;
	sigset_t stops;
	int ret;

	if (argc < 2 || argc > 3 || argv[1][0] == '-')
		errx(2, "usage: kvd LOG [SETTINGS]");
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	if (twq_connector_config_parse(&config, &workers, DEFAULTS, &error) ||
	    twq_connector_config_parse(&config, &workers, argv[2] ?: "", &error) ||
	    twq_pool_create(&workers, &pool, &error))
		errx(2, "%s", error.message);
	table = make_table();
	twq_task_init(&journal.flush, flush, NULL);
	journal.commands = g_string_new(NULL);
	open_log(argv[1]);
	config.pool = pool;
	config.on_open = welcome;
	config.handle = handle;
	config.on_close = forget;
	if (twq_connector_start(&config, &connector, &error))
		errx(1, "%s", error.message);
	dprintf(STDOUT_FILENO, "listening on %s port %u\n", config.address ?: config.parsed_address,
		twq_connector_port(connector));
	sigwait(&stops, &ret);
	/* A destroy would cancel and free the promise of a batch that is still being written. */
	ret = twq_connector_stop(connector, 10 * TWQ_SEC) || twq_wait_idle(pool, TWQ_FOREVER);
	printf("wrote %llu batches to the log\n", journal.durable);
	return ret || twq_pool_destroy(pool);
}
