pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

function(rota_unit_test name)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE PkgConfig::CMOCKA ${ARGN})
    add_test(NAME unit/${name} COMMAND test_${name})
endfunction()

rota_unit_test(base rota_base)
rota_unit_test(calendar rota_calendar)
rota_unit_test(host rota_host)
rota_unit_test(options rota_options)
rota_unit_test(prometheus rota_prometheus)
