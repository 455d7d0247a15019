if(VOLFILTER_IO)
    add_subdirectory(volfilter)
endif()
