# A barectf 3 configuration with two kinds of stream, and fields of odd sizes in every base.
--- !<tag:barectf.org,2020/3/config>
trace:
  environment:
    hostname: board
    revision: 3
  type:
    $include: [stdint.yaml, stdreal.yaml, stdmisc.yaml, lttng-ust-log-levels.yaml]
    native-byte-order: little-endian
    uuid: 79e49040-21b5-42d4-a873-677261696e65
    clock-types:
      tick:
        frequency: 1000000
        offset: {seconds: 1700000000, cycles: 250}
        origin-is-unix-epoch: true
        $c-type: uint64_t
    data-stream-types:
      control:
        $default-clock-type-name: tick
        $features:
          event-record:
            type-id-field-type: {class: unsigned-integer, size: 3, alignment: 1}
            timestamp-field-type: {class: unsigned-integer, size: 13, alignment: 1}
        packet-context-field-type-extra-members:
          - cpu_id: uint8
          - mode: {field-type: {class: unsigned-integer, size: 16, preferred-display-base: hex}}
        event-record-common-context-field-type:
          class: structure
          members:
            - task: {field-type: {class: unsigned-integer, size: 5, alignment: 1}}
        event-record-types:
          bases:
            log-level: ERR
            payload-field-type:
              class: structure
              members:
                - bin: {field-type: {class: sint, size: 7, alignment: 1, preferred-display-base: bin}}
                - oct: {field-type: {class: sint, size: 11, alignment: 1, preferred-display-base: oct}}
                - hex: {field-type: {class: sint, size: 33, alignment: 1, preferred-display-base: hex}}
                - wide: {field-type: {class: uint, size: 64, alignment: 1}}
                - padded: {field-type: {class: uint, size: 3, alignment: 64}}
          state:
            specific-context-field-type:
              class: structure
              members:
                - source: string
            payload-field-type:
              class: structure
              members:
                - state:
                    field-type:
                      class: signed-enumeration
                      size: 4
                      alignment: 1
                      preferred-display-base: hex
                      mappings: {FAULT: [[-8, -5], 7], IDLE: [0], LOW: [[0, 2]]}
      samples:
        $default-clock-type-name: tick
        event-record-types:
          block:
            payload-field-type:
              class: structure
              members:
                - gain: float
                - offset: double
                - raw:
                    field-type:
                      class: dynamic-array
                      element-field-type: {class: sint, size: 12, alignment: 1}
                - names: {field-type: {class: static-array, length: 2, element-field-type: string}}
          mark: {payload-field-type: {class: structure, members: [{id: uint8}]}}
