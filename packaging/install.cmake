# `cmake --install` and CPack.

install(TARGETS rota)

# kubectl finds a plugin, and what completes its arguments, by these names.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/plugin)
foreach(name kubectl-rota kubectl_complete-rota)
    file(CREATE_LINK rota ${PROJECT_BINARY_DIR}/plugin/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/plugin/${name} TYPE BIN)
endforeach()

install(DIRECTORY charts/rota DESTINATION ${CMAKE_INSTALL_DATADIR}/rota/charts)
install(FILES packaging/50-rota.rules DESTINATION ${CMAKE_INSTALL_DATADIR}/rota)
install(DIRECTORY docs TYPE DOC OPTIONAL)
install(FILES README.md TYPE DOC OPTIONAL)

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The rota project")
set(CPACK_PACKAGE_VENDOR "The rota project")
set(CPACK_PACKAGE_FILE_NAME rota-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
include(CPack)
