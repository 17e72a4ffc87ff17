find_package(benchmark REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)

add_library(winnow_test_support INTERFACE)
target_include_directories(winnow_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(winnow_test_support INTERFACE winnow_cli)

# Optimising the tests themselves takes longer than running them.
file(GLOB unit_tests CONFIGURE_DEPENDS */*_test.cpp)
add_executable(unit_tests ${unit_tests})
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE winnow_test_support SQLiteCpp GTest::gmock_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

file(GLOB simulator CONFIGURE_DEPENDS simulator/*.cpp)
add_executable(simulate ${simulator})
target_link_libraries(simulate PRIVATE winnow_test_support)
add_test(NAME Simulator.Seeds COMMAND simulate --seeds 300)
# In this seed, a host is drained just after a signal to its job has ended a worker.
add_test(NAME Simulator.DrainAfterSignal COMMAND simulate --first 1005 --seeds 1)
# In this one, a repeat that failed on a broken host is queued again while another one completes.
add_test(NAME Simulator.RerunOfARepeat COMMAND simulate --first 6263 --seeds 1)
function(add_planted_bug bug finding)
  add_test(NAME Simulator.Catches.${bug} COMMAND simulate --seeds 300 --plant ${bug})
  set_tests_properties(Simulator.Catches.${bug} PROPERTIES
    PASS_REGULAR_EXPRESSION "seed [0-9]+: .*${finding}")
endfunction()
add_planted_bug(late-commit "launched before it was recorded")
add_planted_bug(no-handover "two live copies")
add_planted_bug(lost-queue "no progress")
add_planted_bug(no-lease "two live copies")
add_planted_bug(late-signal "(a result is wrong|without cause|trial completed)")
add_planted_bug(no-rereading "(a result is wrong|the winners are)")
add_planted_bug(silent-memory "(without cause|for its neighbours)")
add_planted_bug(no-suspension "two live copies")
add_planted_bug(ignored-recall "(after it was dropped|with a trial on it|over-committed)")

add_executable(large_cluster bench/large_cluster.cpp)
target_link_libraries(large_cluster PRIVATE winnow_test_support)
add_test(NAME Simulator.LargeCluster COMMAND large_cluster)

add_executable(placement bench/placement.cpp)
target_link_libraries(placement PRIVATE winnow_schedule winnow_space benchmark::benchmark_main)

add_executable(suggest bench/suggest.cpp)
target_link_libraries(suggest PRIVATE winnow_config)

add_executable(replay bench/replay.cpp)
target_include_directories(replay PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(replay PRIVATE winnow_config)

add_executable(bare_loop bench/bare_loop.cpp)
add_executable(stamp bench/stamp.cpp)
target_link_options(stamp PRIVATE $<$<BOOL:${WINNOW_STATIC}>:-static>)
