add_library(sim_world STATIC agents.c api.c faults.c kured.c machines.c progress.c promises.c safeguards.c
    updates.c world.c)
target_link_libraries(sim_world PUBLIC rota_cycle)

add_executable(sim main.c)
target_link_libraries(sim PRIVATE sim_world)
add_test(NAME sim/first-half COMMAND sim --first=1 --count=5000)
add_test(NAME sim/second-half COMMAND sim --first=5001 --count=5000)

# For the benchmark.
add_executable(sim_crowd crowd.c)
target_link_libraries(sim_crowd PRIVATE sim_world)
