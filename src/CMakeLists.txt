# Each folder is a library. It may include the headers of the folders it USES, and of those that
# they use; check_layers.cmake fails the build otherwise.
function(winnow_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.h)
  set(allowed ${name})
  foreach(used IN LISTS arg_USES)
    list(APPEND allowed ${allowed_in_${used}})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set(allowed_in_${name} ${allowed} PARENT_SCOPE)

  list(JOIN allowed "," allowed)
  add_custom_command(
    OUTPUT ${name}.checked
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/${name} -DALLOWED=${allowed}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.cmake
    COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
    DEPENDS ${sources} check_layers.cmake
    COMMENT "Checking what ${name}/ includes"
    VERBATIM)

  add_library(winnow_${name} STATIC ${sources} ${name}.checked)
  target_include_directories(winnow_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  list(TRANSFORM arg_USES PREPEND winnow_)
  target_link_libraries(winnow_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})
endfunction()

winnow_layer(base LINKS Boost::headers nlohmann_json::nlohmann_json xxhash)
winnow_layer(model USES base LINKS Boost::headers)
winnow_layer(os USES base LINKS Boost::headers Threads::Threads)
winnow_layer(space USES base LINKS SQLiteCpp Boost::headers)
winnow_layer(search USES model space LINKS Boost::headers Eigen3::Eigen)
winnow_layer(schedule USES model)
winnow_layer(protocol USES model LINKS Boost::headers)
winnow_layer(metrics USES protocol LINKS re2 csv)
winnow_layer(tensorboard USES base LINKS Boost::headers)
winnow_layer(transfer USES protocol os)
winnow_layer(project USES transfer)
winnow_layer(python USES transfer)
winnow_layer(agent USES metrics tensorboard project python LINKS hwloc)
winnow_layer(pool USES project LINKS md)
winnow_layer(config USES search schedule metrics LINKS Boost::headers re2 yaml-cpp)
winnow_layer(wandb USES config LINKS re2 yaml-cpp)
winnow_layer(hydra USES config os LINKS re2)
winnow_layer(store USES model space os LINKS SQLiteCpp Threads::Threads)
winnow_layer(studies USES config store python LINKS SQLiteCpp)
winnow_layer(driver USES config search schedule protocol)
winnow_layer(terminal USES store search)
winnow_layer(insight USES model space)
winnow_layer(html USES terminal insight)
winnow_layer(help USES base)
winnow_layer(run USES agent pool driver terminal wandb hydra studies)
winnow_layer(cli USES run html help LINKS CLI11::CLI11)

# Without pidfds, Boost.Process also works on kernels before 5.3, which clusters still run.
target_compile_definitions(winnow_os PRIVATE
  BOOST_PROCESS_USE_STD_FS BOOST_PROCESS_V2_DISABLE_PIDFD_OPEN)
# GCC 12 wrongly warns of a vector's assignment in Boost.Process's launcher.
set_source_files_properties(os/command.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds>;$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>")
set_source_files_properties(config/toml.cpp config/toml_library.cpp
  PROPERTIES COMPILE_DEFINITIONS TOML_HEADER_ONLY=0)
target_compile_definitions(winnow_run PRIVATE SPDLOG_FMT_EXTERNAL)
foreach(layer IN ITEMS run cli)
  target_compile_definitions(winnow_${layer} PRIVATE WINNOW_VERSION="${PROJECT_VERSION}")
endforeach()

set(starter_file ${PROJECT_SOURCE_DIR}/configs/sweep.toml)
file(READ ${starter_file} starter)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${starter_file})
configure_file(cli/starter.h.in generated/cli/starter.h @ONLY)
set_source_files_properties(cli/init.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

function(append_modules variable)
  string(ASCII 12 form_feed)
  foreach(module IN LISTS ARGN)
    file(READ python/${module}.py source)
    string(APPEND ${variable} "${form_feed}${module}${form_feed}${source}")
  endforeach()
  set(${variable} "${${variable}}" PARENT_SCOPE)
endfunction()
file(READ python/boot.py runner)
set(importer "${runner}")
# In the order in which python/boot.py loads them.
append_modules(runner winnow_imports winnow_reports winnow_suggest winnow_optuna
  winnow_study_script winnow_target winnow_trial winnow_hazards winnow_inheritance winnow_server)
append_modules(importer winnow_suggest winnow_constants winnow_conditions winnow_importer)
append_modules(hook winnow_imports winnow_reports winnow_wandb winnow_project winnow_hydra
  winnow_links winnow_tensorboard sitecustomize)
file(GLOB python_files python/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${python_files})
configure_file(python/source.h.in generated/python/source.h @ONLY)
target_include_directories(winnow_python PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

find_file(D3_SCRIPT d3.min.js PATHS /usr/share/nodejs/d3/dist DOC "D3 5, for the report" REQUIRED)
file(READ ${D3_SCRIPT} d3)
file(READ html/web/style.css style)
foreach(part IN ITEMS numbers data filter chart pick summary evidence plots parameters explorer
    timeline comparison main)
  file(READ html/web/${part}.js source)
  string(APPEND scripts "${source}")
endforeach()
file(READ html/web/page.html html)
string(CONFIGURE "${html}" html @ONLY)
file(GLOB web_files html/web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${web_files} ${D3_SCRIPT})
configure_file(html/web.h.in generated/html/web.h @ONLY)
target_include_directories(winnow_html SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_executable(winnow main.cpp)
target_link_libraries(winnow PRIVATE winnow_cli)
if(WINNOW_STATIC)
  target_link_options(winnow PRIVATE -static LINKER:--wrap=dlopen,--defsym=__wrap_dlopen=refuse_to_load)
  add_library(winnow_static_gaps OBJECT static_gaps.cpp)
  target_link_libraries(winnow_agent PUBLIC $<TARGET_OBJECTS:winnow_static_gaps>)
endif()
set_target_properties(winnow PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
