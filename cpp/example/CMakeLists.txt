# A program that uses the core as a C++ library, without Python.
cmake_minimum_required(VERSION 3.24)
project(example LANGUAGES CXX)

add_subdirectory(../.. kerode)
add_executable(example main.cpp)
target_link_libraries(example PRIVATE kerode::kerode)
