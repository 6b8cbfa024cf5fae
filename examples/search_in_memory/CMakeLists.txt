cmake_minimum_required(VERSION 3.22)
project(search_in_memory CXX)

find_package(coppice REQUIRED)
add_executable(search_in_memory main.cpp)
target_link_libraries(search_in_memory PRIVATE coppice::coppice)
