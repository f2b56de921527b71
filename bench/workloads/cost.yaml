# The event of the "cost" workload, for librunnel-rt. It is request_end of service-tp.h.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdreal.yaml]
    native-byte-order: little-endian
    data-stream-types:
      default:
        event-record-types:
          request_end:
            payload-field-type:
              class: structure
              members:
                - id: uint64
                - status: sint32
                - bytes: uint32
                - load: double
