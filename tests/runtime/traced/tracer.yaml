--- !<tag:barectf.org,2020/3/config>
trace:
  environment:
    awkward: "a \"quote\", a \\, ??/ $dollar @at */ and é"
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: little-endian
    data-stream-types:
      default:
        event-record-types:
          step: # It has a field aligned to 64 bits, and ends inside a byte.
            payload-field-type:
              class: structure
              members:
                - worker: uint32
                - text: string
                - number: uint64
                - low: {field-type: {class: unsigned-integer, size: 3, alignment: 1}}
