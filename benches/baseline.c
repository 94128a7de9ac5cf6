/* A module whose commands do nothing: what the server charges for any module's command.
 * The few functions of the module API that it needs are declared here, to build without redismodule.h. */

typedef int Command(void *ctx, void **argv, int argc);
typedef int GetApi(const char *name, void *function);

static void (*set_attributes)(void *ctx, const char *name, int version, int api_version);
static int (*create_command)(void *ctx, const char *name, Command *run, const char *flags, int first_key,
                             int last_key, int key_step);
static int (*reply_with_integer)(void *ctx, long long value);

static int bench_empty(void *ctx, void **argv, int argc) {
    (void)argv;
    (void)argc;
    return reply_with_integer(ctx, 0);
}

/* Callgrind is told to start a new profile on entering this function. */
int bench_mark(void *ctx, void **argv, int argc) {
    (void)argv;
    (void)argc;
    return reply_with_integer(ctx, 1);
}

int RedisModule_OnLoad(void *ctx, void **argv, int argc) {
    (void)argv;
    (void)argc;
    GetApi *get_api = *(GetApi **)ctx;
    if (get_api("RedisModule_SetModuleAttribs", &set_attributes) ||
        get_api("RedisModule_CreateCommand", &create_command) ||
        get_api("RedisModule_ReplyWithLongLong", &reply_with_integer)) {
        return 1;
    }
    set_attributes(ctx, "bench", 1, 1);
    return create_command(ctx, "bench.empty", bench_empty, "write deny-oom fast", 1, 1, 1) ||
           create_command(ctx, "bench.mark", bench_mark, "fast", 0, 0, 0);
}
