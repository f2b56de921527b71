# A script: writes the FILES of the folder WEB as the C source OUTPUT, which defines web_files.
set(arrays "")
set(rows "")
set(number 0)
foreach(file ${FILES})
    file(READ ${WEB}/${file} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    string(APPEND arrays "static const unsigned char file_${number}[] = { ${bytes} 0 };\n")
    string(APPEND rows "    { \"${file}\", file_${number}, sizeof file_${number} - 1 },\n")
    math(EXPR number "${number} + 1")
endforeach()
file(WRITE ${OUTPUT}
    "#include \"view/server/routes.h\"\n\n${arrays}\nconst struct web_file web_files[] = {\n${rows}    { 0 },\n};\n")
