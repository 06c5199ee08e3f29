rota_module(records rota_base)
rota_module(cycle rota_records rota_calendar m)
# The cycle's table has rows from these two, which are written with its types.
file(GLOB cycle_rows CONFIGURE_DEPENDS kured/*.c queue/*.c)
target_sources(rota_cycle PRIVATE ${cycle_rows})
rota_module(drain rota_cycle rota_kube)
rota_module(options rota_calendar rota_host rota_kube rota_notify rota_prometheus)
rota_module(checks rota_cycle rota_kube rota_host rota_prometheus)
rota_module(daemon rota_drain rota_checks rota_notify rota_metrics)
rota_module(cli rota_checks rota_drain rota_options rota_notify)

add_executable(rota main.c)
target_link_libraries(rota PRIVATE rota_daemon rota_cli rota_options)
set_target_properties(rota PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
