/* What flags come to. Their errors and their printing are tested through the binary, in test/cli. */
#include "unit.h"

#include "host/words.h"
#include "kube/names.h"
#include "kube/selector.h"
#include "notify/targets.h"
#include "notify/template.h"
#include "options/flags.h"
#include "options/options.h"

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

TEST(the_example_of_every_flag_is_good)
{
    FOR_EACH (flag, FLAGS, FLAG_COUNT) {
        const char *value = flag->example ? flag->example : flag->fallback;
        assert_non_null(value);
        CLEANUP(free)
        char *arguments =
            xasprintf("--prometheus-url=http://p --alertmanager-url=http://a '--%s=%s'", flag->name, value);
        settings_free(parse(arguments, ""));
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
        cmocka_unit_test(values_follow_pflag),
        cmocka_unit_test(variables_override_values_and_add_to_lists),
        cmocka_unit_test(a_hook_is_a_url_or_a_command),
        cmocka_unit_test(selectors_follow_kubernetes),
        cmocka_unit_test(templates_take_gos_verbs_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
