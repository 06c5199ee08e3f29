/* What flags come to. Their errors and their printing are tested through the binary, in test/cli. */
#include "unit.h"

#include "base/words.h"
#include "kube/names.h"
#include "kube/selector.h"
#include "notify/targets.h"
#include "notify/template.h"
#include "options/flags.h"
#include "options/options.h"
#include "options/settings_record.h"

static Settings *parse(const char *arguments, const char *variables)
{
    Error err;
    CLEAR(strlist_clear) StrList argv = {0};
    CLEAR(strlist_clear) StrList environment = {0};
    Settings *settings = NULL;
    if (words_split(arguments, &argv, &err) < 0 || words_split(variables, &environment, &err) < 0 ||
        settings_parse((int)argv.count, argv.items, environment.items, &settings, &err) != 0)
        fail_msg("%s: %s", arguments, err.text);
    return settings;
}

TEST(defaults_need_no_flag)
{
    CLEANUP(settings_free) Settings *settings = parse("", "");
    assert_null(settings->node_id);
    assert_null(settings->prometheus);
    assert_null(settings->notify_targets);
    assert_int_equal(settings->period, MINUTES);
    assert_int_equal(settings->reboot_method, REBOOT_SYSTEMD);
    assert_int_equal(settings->drain_timeout, DRAIN_TIMEOUT_UNSET);
    assert_int_equal(settings->drain_grace_period, -1);
    assert_int_equal(settings->sentinel_presets, 0);
    assert_false(hook_is_set(&settings->hooks[HOOK_PRE_DRAIN]));
    assert_int_equal(calendar_next_change(settings->calendar, DAYS), NEVER);
    assert_int_equal(settings->warnings.count, 0);
}

/* Beside the flags that others need. */
static Settings *parse_example(const Flag *flag)
{
    const char *value = flag->example ? flag->example : flag->fallback;
    assert_non_null(value);
    CLEANUP(free)
    char *arguments =
        xasprintf("--prometheus-url=http://p --alertmanager-url=http://a %s '--%s=%s'",
                  streq(flag->name, "update-preset") ? "" : "--update-check-command=a --update-command=b",
                  flag->name, value);
    return parse(arguments, "");
}

TEST(the_example_of_every_flag_is_good)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT)
        settings_free(parse_example(flag));
}

static Settings *as_published(const Settings *settings, Secrecy secrecy)
{
    Error err;
    Settings *decoded = NULL;
    CLEANUP(free) char *record = settings_encode(settings, secrecy);
    if (settings_decode(record, &decoded, &err) < 0)
        fail_msg("%s", err.text);
    return decoded;
}

TEST(every_flag_is_published_whole_or_as_hidden)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        CLEANUP(settings_free) Settings *settings = parse_example(flag);
        CLEANUP(settings_free) Settings *published = as_published(settings, WITHOUT_SECRETS);
        CLEANUP(settings_free) Settings *own = as_published(settings, WITH_SECRETS);

        const char *given = given_value(settings->given, flag->name);
        bool hidden = flag->publicity == PRIVATE;
        assert_false(flag->type->hide && flag->publicity == PUBLIC);
        assert_int_equal(given_named(published->given, flag->name)->hidden, hidden);
        assert_string_equal(given_value(published->given, flag->name), hidden ? flag->type->stand_in : given);
        assert_string_equal(given_value(own->given, flag->name), given);
        assert_int_equal(published->prometheus_digest, settings->prometheus_digest);
    }
}

TEST(no_secret_is_published)
{
    static const char *const CASES[] = {
        "--prometheus-url=http://me:s3cret@p",
        "--prometheus-url=http://p/s3cret",
        "--prometheus-url=http://p?key=s3cret",
        "--prometheus-url=http://p '--prometheus-header=s3cret: s3cret'",
        "--alertmanager-url=http://s3cret '--alertmanager-header=Key: s3cret'",
        "--notify-url=generic://s3cret.invalid/s3cret",
        "--notify-url=https://s3cret.webhook.office.com/webhookb2/s3cret",
        "--slack-hook-url=https://hooks.slack.com/services/A/B/s3cret",
        "--pre-drain-hook=https://s3cret.invalid --verify-hook=s3cret '--rollback-hook=curl -u s3cret'",
        "'--reboot-command=ipmitool -P s3cret' '--reboot-sentinel-command=check s3cret'",
        "'--update-check-command=check s3cret' '--update-command=flash s3cret'",
    };
    FOR_EACH (arguments, CASES, ARRAY_SIZE(CASES)) {
        CLEANUP(settings_free) Settings *settings = parse(*arguments, "");
        CLEANUP(free) char *record = settings_encode(settings, WITHOUT_SECRETS);
        if (strstr(record, "s3cret"))
            fail_msg("%s", record);
        settings_free(as_published(settings, WITHOUT_SECRETS));
    }
}

TEST(a_record_of_settings_is_understood_whole_or_refused_with_the_cause)
{
    static const struct {
        const char *record, *cause;
    } CASES[] = {
        {"{\"v\":1,\"default\":{\"of-a-later-version\":[\"1\"]}}", NULL},
        {"{\"v\":1,\"default\":{},\"argument\":{\"of-a-later-version\":[\"1\"]}}", "newer version"},
        {"{\"v\":2}", "newer version"},
        {"{\"v\":1,\"tooLarge\":true}", "more than 32 KiB"},
        {"{\"v\":1}", "cannot be read"},
        {"text", "cannot be read"},
        {"{\"v\":1,\"default\":{\"period\":null}}", "cannot be read"},
        {"{\"v\":1,\"default\":{\"period\":[1]}}", "cannot be read"},
        {"{\"v\":1,\"default\":{\"time-zone\":[\"UTC\",\"UTC\"]}}", "cannot be read"},
        {"{\"v\":1,\"default\":{\"period\":[\"soon\"]}}", "--period"},
    };
    FOR_EACH (each, CASES, ARRAY_SIZE(CASES)) {
        Error err = {0};
        CLEANUP(settings_free) Settings *settings = NULL;
        int r = settings_decode(each->record, &settings, &err);
        if (each->cause ? r >= 0 || !strstr(err.text, each->cause) : r < 0)
            fail_msg("%s: %s", each->record, err.text);
    }
}

TEST(values_follow_pflag)
{
    CLEANUP(settings_free)
    Settings *settings = parse(
        "--period 5s --period=0h0m30s --concurrency=010 --reboot-signal 0x10 --drain-grace-period -5 "
        "--drain-timeout=0 --force-reboot --skip-drain=T --dry-run true --annotate-nodes=0 "
        "--message-template-drain --help --max-unavailable=25% --sentinel-preset=Ubuntu --log-format=json --",
        "");
    assert_int_equal(settings->period, 30 * SECONDS);
    assert_int_equal(settings->concurrency.amount, 8);
    assert_int_equal(settings->reboot_signal, 16);
    assert_int_equal(settings->drain_grace_period, -5);
    assert_int_equal(settings->drain_timeout, 0);
    assert_true(settings->force_reboot && settings->skip_drain && settings->dry_run &&
                !settings->annotate_nodes);
    assert_string_equal(settings->template_drain, "--help");
    assert_true(settings->max_unavailable.percent && settings->max_unavailable.amount == 25);
    assert_int_equal(settings->sentinel_presets, PRESET_DEBIAN);
    assert_int_equal(settings->log_format, LOG_FORMAT_JSON);
}

TEST(variables_override_values_and_add_to_lists)
{
    CLEANUP(settings_free)
    Settings *settings =
        parse("--concurrency=2 --ds-name=a --metrics-port=9 --pre-reboot-node-labels='\"a=1\", b=' "
              "--blocking-pod-selector=x=1,y=2 --notify-url=logger:// --notify-url=logger:// "
              "--prometheus-url=http://p",
              "KURED_CONCURRENCY=010 KURED_DS_NAME= KURED_METRICS_PORT=tcp://10.0.0.1:8080 KURED_PERIODIC=x "
              "KURED_PRE_REBOOT_NODE_LABELS=a=2,c=3 'KURED_BLOCKING_POD_SELECTOR=z\n!w\n' "
              "KURED_NOTIFY_URL=logger:// 'KURED_BLOCKING_QUERY=up\n== 0'");
    assert_int_equal(settings->concurrency.amount, 10);
    assert_string_equal(settings->ds_name, "kured");
    assert_int_equal(settings->metrics_port, 9);
    assert_int_equal(settings->pre_reboot_labels.count, 3);
    assert_string_equal(strmap_get(&settings->pre_reboot_labels, "a"), "2");
    assert_string_equal(strmap_get(&settings->pre_reboot_labels, "b"), "");
    assert_int_equal(settings->blocking_pod_selectors.count, 3);
    assert_string_equal(settings->blocking_pod_selectors.items[0], "x=1,y=2");
    assert_int_equal(settings->notify_targets->count, 1);
    assert_int_equal(settings->blocking_queries.count, 1);
}

TEST(a_hook_is_a_url_or_a_command)
{
    CLEANUP(settings_free)
    Settings *settings = parse("--pre-drain-hook=HTTPS://h/a --post-reboot-hook='curl -f http://h/b' "
                               "--reboot-command='sh -c \"a b\"'",
                               "");
    assert_string_equal(settings->hooks[HOOK_PRE_DRAIN].url, "HTTPS://h/a");
    assert_null(settings->hooks[HOOK_POST_REBOOT].url);
    assert_int_equal(settings->hooks[HOOK_POST_REBOOT].command.count, 3);
    assert_int_equal(settings->reboot_method, REBOOT_COMMAND);
    assert_string_equal(settings->reboot_command.items[2], "a b");
}

TEST(selectors_follow_kubernetes)
{
    static const char *const GOOD[] = {"a",      "!a", "a=", "a==b, c != d", "x.io/A in (1,,b),index notin()",
                                       "a>1,b<2"};
    static const char *const BAD[] = {",",    "a,",     "a b",   "a=b c", "a in b",  "a in (b", "a>x",
                                      "!a=b", "X.io/a", "a=b=c", "a:b",   "\"a=b\"", "a=-b",    "a/b/c"};
    Error err;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD))
        assert_int_equal(check_selector(*good, &err), 0);
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(check_selector(*bad, &err) < 0);
}

TEST(templates_take_gos_verbs_and_no_others)
{
    static const char *const GOOD[][2] = {
        {"%s %v %q %[1]s %[1]q", "n1 n1 \"n1\" n1 \"n1\""}, {"100%% %%s", "100% %s"}, {"none", "none"}};
    static const char *const BAD[] = {"%", "%n", "%d", "%10s", "%[2]s", "%[1]", "50% of %s"};
    Error err;
    FOR_EACH (good, GOOD, ARRAY_SIZE(GOOD)) {
        assert_int_equal(template_check((*good)[0], &err), 0);
        CLEANUP(free) char *message = template_expand((*good)[0], "n1");
        assert_string_equal(message, (*good)[1]);
    }
    FOR_EACH (bad, BAD, ARRAY_SIZE(BAD))
        assert_true(template_check(*bad, &err) < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_need_no_flag),
        cmocka_unit_test(the_example_of_every_flag_is_good),
        cmocka_unit_test(every_flag_is_published_whole_or_as_hidden),
        cmocka_unit_test(no_secret_is_published),
        cmocka_unit_test(a_record_of_settings_is_understood_whole_or_refused_with_the_cause),
        cmocka_unit_test(values_follow_pflag),
        cmocka_unit_test(variables_override_values_and_add_to_lists),
        cmocka_unit_test(a_hook_is_a_url_or_a_command),
        cmocka_unit_test(selectors_follow_kubernetes),
        cmocka_unit_test(templates_take_gos_verbs_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
