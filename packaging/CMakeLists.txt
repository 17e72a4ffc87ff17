# What `cmake --install` installs. The packages hold the same.
include(GNUInstallDirs)
set(WINNOW_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR} CACHE INTERNAL "The packages are named after this")

install(TARGETS winnow)

# Installs what winnow prints when it gets the further arguments.
function(install_output file folder)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${file}.out)
  add_custom_command(OUTPUT ${output} COMMAND winnow ${ARGN} > ${output} DEPENDS winnow VERBATIM)
  install(FILES ${output} DESTINATION ${folder} RENAME ${file})
  set(generated ${generated} ${output} PARENT_SCOPE)
endfunction()

install_output(winnow.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
install_output(winnow ${CMAKE_INSTALL_DATADIR}/bash-completion/completions completion bash)
install_output(_winnow ${CMAKE_INSTALL_DATADIR}/zsh/site-functions completion zsh)
install_output(winnow.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d completion fish)
add_custom_target(installable ALL DEPENDS ${generated})

install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../configs ../docs ../examples TYPE DOC
  PATTERN *.winnow EXCLUDE PATTERN __pycache__ EXCLUDE)
