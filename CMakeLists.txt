# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# libtwq as a part of another CMake project, through add_subdirectory() or FetchContent.
# It gives the same targets as find_package(twq). The Makefile says what to compile, and how.
cmake_minimum_required(VERSION 3.14...3.31)

if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
	message(FATAL_ERROR "This file is for add_subdirectory(). To build twq itself, run make.")
elseif(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR)
	message(FATAL_ERROR "This would overwrite twq's Makefile. Use a build folder: cmake -B build")
endif()

# Sets the variable to the words that follow the pattern on a line of the file.
function(twq_read variable file pattern)
	set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
	file(STRINGS "${file}" line REGEX "^${pattern}" LIMIT_COUNT 1)
	if(NOT line MATCHES "^${pattern}([^$\\]+)$")
		message(FATAL_ERROR "${file} does not give ${variable} as plain words on one line")
	endif()
	separate_arguments(words UNIX_COMMAND "${CMAKE_MATCH_1}")
	set(${variable} "${words}" PARENT_SCOPE)
endfunction()

twq_read(version include/twq/twq.h "#define TWQ_VERSION ")
foreach(name SONAME TWQ_CPPFLAGS TWQ_CFLAGS LIBRARY_SOURCES LIBRARY_CFLAGS)
	twq_read(${name} Makefile "${name} := ")
endforeach()

project(twq VERSION ${version} LANGUAGES C)

find_path(TWQ_URING_INCLUDE_DIR liburing.h)
find_library(TWQ_URING_LIBRARY uring)
if(NOT TWQ_URING_INCLUDE_DIR OR NOT TWQ_URING_LIBRARY)
	message(FATAL_ERROR "twq needs liburing 2.3 or later. On Debian, install liburing-dev.")
endif()

file(GLOB sources CONFIGURE_DEPENDS ${LIBRARY_SOURCES})
set(folders ${TWQ_CPPFLAGS})
list(FILTER folders INCLUDE REGEX "^-I")
list(REMOVE_ITEM TWQ_CPPFLAGS ${folders})
list(TRANSFORM folders REPLACE "^-I" "")

# The parent's choices for its own code must not hide the functions or change the language.
add_library(twq_objects OBJECT EXCLUDE_FROM_ALL ${sources})
set_target_properties(twq_objects PROPERTIES
	C_VISIBILITY_PRESET default C_EXTENSIONS ON UNITY_BUILD OFF)
set_property(TARGET twq_objects PROPERTY C_STANDARD)
target_include_directories(twq_objects BEFORE PRIVATE ${folders} "${TWQ_URING_INCLUDE_DIR}")
target_compile_options(twq_objects PRIVATE ${TWQ_CPPFLAGS} ${TWQ_CFLAGS} ${LIBRARY_CFLAGS})

add_library(twq SHARED EXCLUDE_FROM_ALL $<TARGET_OBJECTS:twq_objects>)
add_library(twq_static STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:twq_objects>)
foreach(library twq twq_static)
	set_target_properties(${library} PROPERTIES OUTPUT_NAME twq)
	target_include_directories(${library} INTERFACE include include/uapi)
	target_link_libraries(${library} PRIVATE "${TWQ_URING_LIBRARY}" -pthread)
endforeach()

set(map "${CMAKE_CURRENT_SOURCE_DIR}/user/libtwq.map")
string(REGEX MATCH "[0-9]+$" soversion "${SONAME}")
set_target_properties(twq PROPERTIES VERSION ${version} SOVERSION ${soversion} LINK_DEPENDS "${map}")
target_link_options(twq PRIVATE "LINKER:--version-script=${map}")

add_library(twq::twq ALIAS twq)
add_library(twq::static ALIAS twq_static)
