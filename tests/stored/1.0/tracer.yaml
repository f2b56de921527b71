--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: little-endian
    clock-types:
      cpu: {frequency: 1000000000, $c-type: uint64_t}
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: cpu
        event-record-types:
          hello:
            payload-field-type:
              class: structure
              members:
                - count: uint32
                - who: string
