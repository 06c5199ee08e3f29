# ctest runs each target briefly. For a longer search, run one by hand:
#   build/fuzz/test/fuzz/fuzz_lock -max_total_time=300 -max_len=4096 build/fuzz/test/fuzz/corpus/lock
function(rota_fuzzer name)
    add_executable(fuzz_${name} fuzz_${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE ${ARGN} rota_loop_sd_event)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)

    # Each line of seeds.txt is a target's name, a space and one input, in which \n is a line break.
    # CMake needs its square brackets to be balanced.
    set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
    file(STRINGS seeds.txt seeds REGEX "^${name} ")
    foreach(seed IN LISTS seeds)
        string(REGEX REPLACE "^${name} (.*)$" "\\1" seed "${seed}")
        string(REPLACE "\\n" "\n" seed "${seed}")
        string(MD5 file "${seed}")
        file(WRITE ${corpus}/${file} "${seed}")
    endforeach()
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} -seed=1 -runs=20000 -max_total_time=5 -max_len=4096 ${corpus})
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS seeds.txt)

rota_fuzzer(calendar rota_calendar)
rota_fuzzer(duration rota_base)
rota_fuzzer(flags rota_options)
rota_fuzzer(lock rota_records)
rota_fuzzer(matchers rota_alertmanager)
rota_fuzzer(node rota_records)
rota_fuzzer(notify_url rota_notify)
rota_fuzzer(prometheus rota_prometheus)
rota_fuzzer(records rota_records)
rota_fuzzer(splitter rota_base)
rota_fuzzer(template rota_notify)
rota_fuzzer(time rota_base)
rota_fuzzer(words rota_base)
