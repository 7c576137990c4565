// Prints the status of one video, and the other videos that it matches.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	resight "example.com/lookup/gen/resight/v1"
)

func main() {
	address, token, videoID := os.Args[1], os.Args[2], os.Args[3]
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	client := resight.NewVideoServiceClient(connection)
	reply, err := client.GetMatches(ctx, &resight.GetMatchesRequest{VideoId: videoID})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Matches.Status)
	for _, match := range reply.Matches.Objects {
		fmt.Println(match.OtherVideoId, match.Label)
	}
}
