cmake_minimum_required(VERSION 3.24)
project(kerode LANGUAGES CXX)

option(KERODE_PYTHON "Build the Python modules instead of the library" OFF)
option(KERODE_OPENMP "Use threads where OpenMP is found" ON)
option(KERODE_LIBGOMP_LICENCE "Put libgomp's licence in a wheel that will bundle it" OFF)
option(KERODE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
if(MSVC)
  message(FATAL_ERROR "kerode uses GCC's vector types: build it with GCC or Clang.")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "kerode needs GCC 11 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}. "
    "Set CXX to a newer compiler, such as that of gcc-toolset on RHEL 8.")
endif()

# Eigen comes from the cmeel-eigen build requirement, or else from the system.
if(KERODE_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "from importlib.metadata import distribution as d; print(d('cmeel-eigen').locate_file('cmeel.prefix'))"
    OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(Eigen3 3.4 REQUIRED NO_MODULE HINTS ${eigen_prefix})
if(KERODE_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()

add_library(kerode_settings INTERFACE)
target_compile_features(kerode_settings INTERFACE cxx_std_17)
target_include_directories(kerode_settings INTERFACE cpp/include)
target_link_libraries(kerode_settings INTERFACE Eigen3::Eigen $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
# The core decides for itself when threads pay. With one alignment, code that was
# compiled for different instruction sets can share Eigen's arrays.
target_compile_definitions(kerode_settings INTERFACE
  EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY EIGEN_MAX_ALIGN_BYTES=64)
if(KERODE_SANITIZE)
  # Eigen's blocked LU takes the address of an empty block at null, and never reads it.
  # AddressSanitizer still stops at a real access.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=null -fno-sanitize-recover=all)
  target_compile_options(kerode_settings INTERFACE ${sanitizers} -O1 -g1)
  target_link_options(kerode_settings INTERFACE ${sanitizers})
endif()

# Never -ffast-math: the vector exp relies on exact rounding, and line searches on NaN.
# GCC 12 sees uninitialised values in its own AVX-512 headers.
set(core_flags -fno-math-errno -ffp-contract=fast -Wall -Wextra
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/src/*.cpp)

if(NOT KERODE_PYTHON)
  add_library(kerode ${core_sources})
  add_library(kerode::kerode ALIAS kerode)
  target_link_libraries(kerode PUBLIC kerode_settings)
  target_compile_options(kerode PRIVATE ${core_flags})
  return()
endif()

find_package(pybind11 CONFIG REQUIRED)
# pybind11 is compiled in, so its licence travels with the wheel.
if(SKBUILD)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "from importlib.metadata import files; print(next(f.locate() for f in files('pybind11') if f.name == 'LICENSE'))"
    OUTPUT_VARIABLE pybind11_licence OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  install(FILES "${pybind11_licence}" DESTINATION "${SKBUILD_METADATA_DIR}/licenses/pybind11")
endif()
# auditwheel bundles libgomp without its licence, so copy the system's: the GPL, and the
# exception to it. The names are those of Red Hat, as in manylinux images, then Debian.
if(KERODE_LIBGOMP_LICENCE)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    message(FATAL_ERROR "Build a wheel for others with GCC: NOTICE covers its runtime only.")
  endif()
  find_file(gpl NAMES licenses/libgcc/COPYING3 common-licenses/GPL-3 PATHS /usr/share REQUIRED)
  find_file(exception NAMES licenses/libgcc/COPYING.RUNTIME doc/libgomp1/copyright
    PATHS /usr/share REQUIRED)
  set(licences "${SKBUILD_METADATA_DIR}/licenses/libgomp")
  install(FILES "${gpl}" DESTINATION "${licences}" RENAME COPYING3)
  install(FILES "${exception}" DESTINATION "${licences}" RENAME COPYING.RUNTIME)
endif()
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)

set(default_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND default_sets avx2 avx512)
endif()
set(KERODE_INSTRUCTION_SETS "${default_sets}" CACHE STRING
    "The modules to build, or native: the best one for this CPU")
if(KERODE_INSTRUCTION_SETS STREQUAL "native")
  set(probe "${CMAKE_CURRENT_BINARY_DIR}/level.cpp")
  file(WRITE "${probe}" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/cpp/bindings/cpu/level.hpp\"\n"
    "int main() { return kerode::cpu::level(); }\n")
  try_run(cpu_level compiled "${CMAKE_CURRENT_BINARY_DIR}" "${probe}" CXX_STANDARD 17)
  set(KERODE_INSTRUCTION_SETS baseline)
  if(cpu_level EQUAL 4)
    set(KERODE_INSTRUCTION_SETS avx512)
  elseif(cpu_level EQUAL 3)
    set(KERODE_INSTRUCTION_SETS avx2)
  endif()
endif()
set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mprefer-vector-width=512)

# Only PyInit_* is exported. Otherwise the loader could hand one module another's copy
# of an inline function, compiled for instructions that this CPU lacks.
function(add_extension name)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  if(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-exported_symbol,_PyInit_${name}")
  else()
    target_link_options(${name} PRIVATE
      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cpp/bindings/exports.map")
  endif()
  install(TARGETS ${name} LIBRARY DESTINATION kerode)
endfunction()

# A target for each set of options, since a unity build leaves out sources with their own.
function(add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;OPTIONS")
  add_library(${name} OBJECT ${part_SOURCES})
  target_link_libraries(${name} PRIVATE kerode_settings pybind11::module)
  target_compile_options(${name} PRIVATE ${core_flags} ${part_OPTIONS})
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Only the inner loops are compiled for each instruction set.
set(vector_files "/src/(kernels/[a-z_0-9]*|cholesky|dense|memory|signs|tile)[.]cpp$")
set(vector_sources ${core_sources})
list(FILTER vector_sources INCLUDE REGEX "${vector_files}")
list(FILTER core_sources EXCLUDE REGEX "${vector_files}")
add_part(shared SOURCES ${core_sources} OPTIONS -DKERODE_SHARED_BY_ALL_CPUS)
add_part(bindings SOURCES ${binding_sources} OPTIONS -DKERODE_SHARED_BY_ALL_CPUS -O1)

add_extension(_cpu cpp/bindings/cpu/cpu.cpp)
foreach(instructions IN LISTS KERODE_INSTRUCTION_SETS)
  if(NOT instructions IN_LIST default_sets)
    message(FATAL_ERROR "KERODE_INSTRUCTION_SETS has '${instructions}'. "
      "Choose among ${default_sets}, or native alone.")
  endif()
  set(module _core_${instructions})
  add_part(${instructions} SOURCES ${vector_sources} OPTIONS ${flags_${instructions}})
  # In this order, so that the linker keeps the fastest copy of each template.
  add_extension(${module} cpp/bindings/cpu/entry.cpp
    $<TARGET_OBJECTS:${instructions}> $<TARGET_OBJECTS:shared> $<TARGET_OBJECTS:bindings>)
  target_compile_definitions(${module} PRIVATE KERODE_ENTRY=PyInit_${module})
  target_link_libraries(${module} PRIVATE kerode_settings)
endforeach()
