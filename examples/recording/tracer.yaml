--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: little-endian
    data-stream-types:
      default:
        event-record-types:
          job_begin:
            payload-field-type:
              class: structure
              members:
                - id: uint32
                - kind: string
          job_end:
            payload-field-type:
              class: structure
              members:
                - id: uint32
                - steps: uint32
