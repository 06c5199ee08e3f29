#include "unit.h"

#include "kube/client.h"

TEST(the_downward_api_names_the_own_pod)
{
    assert_int_equal(setenv("ROTA_POD_UID", "from-the-chart", true), 0);
    CLEANUP(free) char *uid = kube_own_pod_uid();
    assert_string_equal(uid, "from-the-chart");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_downward_api_names_the_own_pod)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
