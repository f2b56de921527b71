--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdreal.yaml, stdmisc.yaml, lttng-ust-log-levels.yaml]
    native-byte-order: little-endian
    $features:
      data-stream-type-id-field-type: false
    clock-types:
      timer: {frequency: 25000000, $c-type: uint64_t}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: timer
        $features:
          packet:
            total-size-field-type: uint16
            content-size-field-type: uint16
            discarded-event-records-counter-snapshot-field-type: uint32
            sequence-number-field-type: uint32
          event-record:
            compact-header: true
        event-record-types:
          boot:
            log-level: INFO
            payload-field-type:
              class: structure
              members:
                - board: string
          tick:
            log-level: DEBUG
            payload-field-type:
              class: structure
              members:
                - number: byte-packed-uint32
          sample:
            log-level: DEBUG
            payload-field-type:
              class: structure
              members:
                - number: byte-packed-uint16
                - volts: byte-packed-float
                - motion:
                    field-type:
                      class: structure
                      members:
                        - x: {field-type: {class: signed-integer, size: 12}}
                        - y: {field-type: {class: signed-integer, size: 12}}
          halt:
            log-level: INFO
            payload-field-type:
              class: structure
              members:
                - samples: byte-packed-uint32
                - ticks: byte-packed-uint32
