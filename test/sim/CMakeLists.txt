add_executable(sim agents.c api.c apps.c drains.c faults.c kured.c machines.c main.c progress.c promises.c safeguards.c tickets.c
    turns.c updates.c world.c)
target_link_libraries(sim PRIVATE rota_cycle rota_drain)
add_test(NAME sim/first-half COMMAND sim --first=1 --count=5000)
add_test(NAME sim/second-half COMMAND sim --first=5001 --count=5000)
