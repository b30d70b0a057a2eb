/* OTF2's event records, in the order of the numbers that stand for them in a file. libotf2 does not publish these
 * numbers; the differential test writes each kind through it and checks them. */
#pragma once

#define OTF2_EVENT_TYPES(X)                                                                                            \
    X(BufferFlush)                                                                                                     \
    X(MeasurementOnOff)                                                                                                \
    X(Enter)                                                                                                           \
    X(Leave)                                                                                                           \
    X(MpiSend)                                                                                                         \
    X(MpiIsend)                                                                                                        \
    X(MpiIsendComplete)                                                                                                \
    X(MpiIrecvRequest)                                                                                                 \
    X(MpiRecv)                                                                                                         \
    X(MpiIrecv)                                                                                                        \
    X(MpiRequestTest)                                                                                                  \
    X(MpiRequestCancelled)                                                                                             \
    X(MpiCollectiveBegin)                                                                                              \
    X(MpiCollectiveEnd)                                                                                                \
    X(OmpFork)                                                                                                         \
    X(OmpJoin)                                                                                                         \
    X(OmpAcquireLock)                                                                                                  \
    X(OmpReleaseLock)                                                                                                  \
    X(OmpTaskCreate)                                                                                                   \
    X(OmpTaskSwitch)                                                                                                   \
    X(OmpTaskComplete)                                                                                                 \
    X(Metric)                                                                                                          \
    X(ParameterString)                                                                                                 \
    X(ParameterInt)                                                                                                    \
    X(ParameterUnsignedInt)                                                                                            \
    X(RmaWinCreate)                                                                                                    \
    X(RmaWinDestroy)                                                                                                   \
    X(RmaCollectiveBegin)                                                                                              \
    X(RmaCollectiveEnd)                                                                                                \
    X(RmaGroupSync)                                                                                                    \
    X(RmaRequestLock)                                                                                                  \
    X(RmaAcquireLock)                                                                                                  \
    X(RmaTryLock)                                                                                                      \
    X(RmaReleaseLock)                                                                                                  \
    X(RmaSync)                                                                                                         \
    X(RmaWaitChange)                                                                                                   \
    X(RmaPut)                                                                                                          \
    X(RmaGet)                                                                                                          \
    X(RmaAtomic)                                                                                                       \
    X(RmaOpCompleteBlocking)                                                                                           \
    X(RmaOpCompleteNonBlocking)                                                                                        \
    X(RmaOpTest)                                                                                                       \
    X(RmaOpCompleteRemote)                                                                                             \
    X(ThreadFork)                                                                                                      \
    X(ThreadJoin)                                                                                                      \
    X(ThreadTeamBegin)                                                                                                 \
    X(ThreadTeamEnd)                                                                                                   \
    X(ThreadAcquireLock)                                                                                               \
    X(ThreadReleaseLock)                                                                                               \
    X(ThreadTaskCreate)                                                                                                \
    X(ThreadTaskSwitch)                                                                                                \
    X(ThreadTaskComplete)                                                                                              \
    X(ThreadCreate)                                                                                                    \
    X(ThreadBegin)                                                                                                     \
    X(ThreadWait)                                                                                                      \
    X(ThreadEnd)                                                                                                       \
    X(CallingContextEnter)                                                                                             \
    X(CallingContextLeave)                                                                                             \
    X(CallingContextSample)                                                                                            \
    X(IoCreateHandle)                                                                                                  \
    X(IoDestroyHandle)                                                                                                 \
    X(IoDuplicateHandle)                                                                                               \
    X(IoSeek)                                                                                                          \
    X(IoChangeStatusFlags)                                                                                             \
    X(IoDeleteFile)                                                                                                    \
    X(IoOperationBegin)                                                                                                \
    X(IoOperationTest)                                                                                                 \
    X(IoOperationIssued)                                                                                               \
    X(IoOperationComplete)                                                                                             \
    X(IoOperationCancelled)                                                                                            \
    X(IoAcquireLock)                                                                                                   \
    X(IoReleaseLock)                                                                                                   \
    X(IoTryLock)                                                                                                       \
    X(ProgramBegin)                                                                                                    \
    X(ProgramEnd)                                                                                                      \
    X(NonBlockingCollectiveRequest)                                                                                    \
    X(NonBlockingCollectiveComplete)                                                                                   \
    X(CommCreate)                                                                                                      \
    X(CommDestroy)

enum otf2_event_type {
    EVENT_Timestamp = 5,  /* of the records that follow */
    EVENT_Attributes = 6, /* of the next record */
    EVENT_BEFORE_FIRST = 9,
#define X(name) EVENT_##name,
    OTF2_EVENT_TYPES(X)
#undef X
};
