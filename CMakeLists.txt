cmake_minimum_required(VERSION 3.18)
project(suffice LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_STATIC NOMINSIZE
  src/native/blend.cpp
  src/native/brancher.cpp
  src/native/climber.cpp
  src/native/dual.cpp
  src/native/ensemble.cpp
  src/native/hitting.cpp
  src/native/lanes.cpp
  src/native/module.cpp
  src/native/prover.cpp
  src/native/search.cpp
  src/native/table.cpp
  src/native/tally.cpp)

# A fused multiply-add would round differently from the libraries whose sums are replayed.
if(NOT MSVC)
  target_compile_options(_native PRIVATE -Wall -Wextra -ffp-contract=off)
endif()

install(TARGETS _native LIBRARY DESTINATION suffice)

option(SUFFICE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
if(SUFFICE_SANITIZE)
  set(checks -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(_native PRIVATE ${checks} -g -O1 -fno-omit-frame-pointer)
  target_compile_definitions(_native PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(_native PRIVATE ${checks})
endif()
