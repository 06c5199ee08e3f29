cmake_minimum_required(VERSION 3.22)
project(rota VERSION 0.3.0 DESCRIPTION "Reboots Kubernetes nodes in turn" LANGUAGES C)

option(ROTA_TESTS "Build the unit tests and the simulator" OFF)
option(ROTA_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(ROTA_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_compile_definitions(_GNU_SOURCE ROTA_VERSION="${PROJECT_VERSION}")
add_compile_options(
    -std=gnu2x -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -Wundef -Wno-missing-field-initializers -fstack-protector-strong -fstack-clash-protection
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed)

if(ROTA_SANITIZE OR ROTA_FUZZ)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
else()
    add_compile_options($<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE> $<$<NOT:$<CONFIG:Debug>>:-D_FORTIFY_SOURCE=2>)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
        add_compile_options(-fcf-protection)
    elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
        add_compile_options(-mbranch-protection=standard)
    endif()
endif()
if(ROTA_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(CAP REQUIRED IMPORTED_TARGET libcap)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.81)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

# Makes the static library rota_NAME of a folder's sources. Headers are named from the folder's parent,
# as "base/error.h", and lib/ never gets agent/ on its include path.
function(rota_module folder)
    get_filename_component(name ${folder} NAME)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(rota_${name} STATIC ${sources})
    target_include_directories(rota_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(rota_${name} PUBLIC ${ARGN})
endfunction()

include(GNUInstallDirs)
add_subdirectory(lib)
add_subdirectory(agent)

if(ROTA_TESTS OR ROTA_FUZZ)
    enable_testing()
endif()
if(ROTA_TESTS)
    add_subdirectory(test/unit)
    add_subdirectory(test/sim)
    add_subdirectory(test/drivers)
endif()
if(ROTA_FUZZ)
    add_subdirectory(test/fuzz)
endif()

include(packaging/install.cmake)
