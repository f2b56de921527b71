/* A table whose rows are the members of a payload in CTF 1.8. */
#ifndef TESTS_METADATA_TSDL_PAYLOAD_H
#define TESTS_METADATA_TSDL_PAYLOAD_H

#include "support/outline.h"

static const struct outline_table payload = {
    .before = "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
              "typealias integer { size = 8; } := u8; typealias integer { size = 16; signed = 1; } := s16;\n"
              "event { fields := struct {\n",
    .after = "\n}; };",
};

#endif
