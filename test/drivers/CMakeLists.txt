# Programs through which pytest reaches parts of the agent without a cluster.
foreach(name notify ask flags_page)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE rota_options rota_loop_sd_event)
endforeach()
